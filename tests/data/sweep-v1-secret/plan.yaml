command: sh job.sh {ms} --steps 3 --wandbApiKey made-up
pattern: 'took (?P<ms>\d+)'
matrix: {ms: [10]}
repeats: 1
