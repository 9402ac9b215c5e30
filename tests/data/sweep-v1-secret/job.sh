echo $1 >> ran; echo "took $1"; echo "took $1"
