// A different marker is planted in each form of secret, and none may be written or printed.
#include <fmt/format.h>

#include "laptime/base/secrets/redact.h"
#include "laptime/base/shell.h"
#include "laptime/base/text.h"
#include "support/commands.h"

namespace laptime::test {
namespace {

// "@@" stands for a marker that reads like any setting, so that only its place gives it away.
// "%%" stands for one that looks like a generated key.
const Strings kArgumentForms = {
    "--api-key @@",
    "--api_key=@@",
    "--wandbApiKey @@",
    "--hfToken=@@",
    "-token @@",
    "--key @@",
    "--password 'two words @@'",
    "'--db-password=a;b&c @@'",
    "--password '$@@'",
    "--secret -@@",
    "--client-secret @@",
    "--auth user:@@",
    "--pin @@",
    "+logger.wandb.key=@@",
    "'db.password=a b @@'",
    "--conf spark.hadoop.fs.s3a.secret.key=@@",
    "--env=HF_TOKEN=@@",
    "-e 'PGPASSWORD=a @@'",
    "--export=ALL,HF_TOKEN=@@,N=1",
    "-Dtrust.storePassword=@@",
    "'--header=Authorization=Basic @@'",
    "-H 'Authorization: Bearer @@'",
    "-H 'Authorization: Token @@'",
    "-H 'Authorization: AWS4-HMAC-SHA256 Credential=a/b, Signature=@@'",
    "-H 'X-Tenant: @@'",
    "-H 'Cookie: theme=dark; sid=@@'",
    "--header A=1 X-Gateway=@@",
    "'Ocp-Apim-Subscription-Key: @@'",
    "curl -u me:@@",
    "curl -su me:@@",
    "curl --user=me:@@",
    "curl -ume:@@",
    "python fetch.py --user me:@@",
    "docker run image tool -u me:@@",
    "abfss://me:@@@account/data",
    "curl -u 1234:@@",
    "curl -sH 'X-Tenant: @@'",
    "vllm serve m --api-key first @@",
    "--use_auth_token @@",
    "use_auth_token=@@",
    "--opts MODEL.API_KEY @@",
    "--api-key abc/@@.ghi",
    "--password '$zebra_pw'",
    "https://x-access-token:@@@github.com/a/b.git",
    R"('{"extra_headers":{"Accept":"*/*","X-Tenant":"@@"}}')",
    R"x(python -c "os.environ.setdefault('DB_PASSWORD','@@')")x",
    R"x(python -c "requests.get(u, auth=('me','@@'))")x",
    "curl -d 'grant_type=x&client_secret=@@'",
    "https://me:@@@host/x",
    "https://@@@github.com/a/b",
    "s3://AKIDEXAMPLE:ab/@@@bucket/x",
    "'postgres://me:p@ss#@@@db:5432/x'",
    "redis://:@@@cache",
    "a://x:1/,b://me:@@@y",
    "me:@@@host",
    "'https://a.blob.core.windows.net/c?sv=2022&sig=@@'",
    "'https://b.s3.amazonaws.com/k?X-Amz-Signature=@@&X-Amz-Expires=60'",
    "'https://host/run?code=@@'",
    "'https://host/#access_token=@@'",
    "'/v1/completions?api-key=@@'",
    "'jdbc:mysql://db/x?user=me&password=@@'",
    "'Server=db;Uid=me;Pwd=@@;'",
    "https://hooks.slack.com/services/T01/B02/%%",
    R"('{"api_key": "@@"}')",
    R"('--config={"hub":{"accessToken":"@@"},"n":1}')",
    R"('{"password": "with \" and @@"}')",
    R"('{"inner": "{\"secret\": \"@@\"}"}')",
    R"('{"api_keys": ["x1", "@@"]}')",
    R"('{"auth": {"user": "me", "word": "@@"}}')",
    R"('{"headers": {"Authorization": "Bearer @@"}}')",
    R"('[{"name": "HF_TOKEN", "value": "@@"}]')",
    R"('["--api-key", "@@"]')",
    R"("{'password': '@@'}")",
    "'{token: @@, n: 1}'",
    "sh -c 'HF_TOKEN=@@ python train.py'",
    R"(bash -lc 'export WANDB_API_KEY="a @@"; train')",
    R"(sh -c "A=1 && train --token '@@'")",
    "sh -c 'train --password\t@@'",
    "sh -c 'train --api-key \\\n  @@'",
    "sh -c 'T=${HF_TOKEN:-@@} train'",
    "sh -c 'wandb login @@ && train'",
    "sh -c 'echo @@ | docker login --password-stdin'",
    "sh -c 'docker login -u me -p @@'",
    "sh -c 'aws configure set aws_secret_access_key @@'",
    "sh -c 'echo machine h login me password @@ > .netrc'",
    R"(sh -c "curl -H 'X-Org: @@' https://host")",
    R"(sh -c "ssh node \"HF_TOKEN=@@ train\"")",
    R"(ssh node 'bash -c "train --secret @@"')",
    "--wrap='API_KEY=@@ train'",
    "setx TOKEN @@",
    "cmd /c 'SETX /M API_KEY \"@@\"'",
    "csh -c 'setenv PASSWORD @@; train'",
    "fish -c 'set -gx TOKEN @@'",
    "pwsh -c 'Set-Item -Path Env:API_KEY -Value @@'",
    "sshpass -p @@",
    "mysql -p@@",
    "redis-cli -a @@",
    R"(python -c "import os; os.environ['HF_TOKEN'] = '@@'")",
    R"x(python -c 'login(token="@@")')x",
    "'-----BEGIN RSA PRIVATE KEY-----\n@@\n-----END RSA PRIVATE KEY-----'",
    "--unheard-of %%",
    "%%",
    "%%==",
    "--blob=Ab3/%%+x",
    "hf_aaaaaaaaaaaaaaaaaaaa@@",
    "eyJhbGciOiJI.eyJzdWIiOiIx.@@",
};

const Strings kVariableForms = {
    "HF_TOKEN=@@",
    "WHISPER_TOKEN=@@",
    "DEVELOPER_TOKEN=@@",
    "HF_TOKEN_2=@@",
    "VLLM_API_KEY=@@",
    "OPENAI_APIKEY=@@",
    "PGPASSWORD=@@",
    "DB_PASS=@@",
    "MYSQL_PWD=@@",
    "GITHUB_PAT=@@",
    "AWS_ACCESS_KEY_ID=@@",
    "NVIDIA_LICENSE=@@",
    "wandbKey=@@",
    "AZURE_STORAGE_CONNECTION_STRING=AccountName=a;AccountKey=@@==",
    "STORE=AccountName=a;SharedAccessKey=@@",
    "https_proxy_for_job=http://me:@@@proxy:3128",
    "TORCH_HUB_URL=https://host/a?t=@@",
    "OTEL_EXPORTER_OTLP_HEADERS=x-team=@@",
    "EXTRA_ARGS=--max-tokens 5 --api-key @@",
    R"(VLLM_PLUGIN_CONFIG={"token": "@@"})",
    "XLA_FLAGS=--xla_a=1 --xla_dump_to=s3://id:@@@bucket",
    "SSH_KEY=line one\n@@\nline three",
    "NCCL_UNHEARD_OF=%%",
    "ANYTHING=%%",
    "SITE=Tr0ub&@@",
};

class Planter {
 public:
  std::string plant(std::string form) {
    for (const std::string sign : {"@@", "%%"}) {
      const std::size_t at = form.find(sign);
      if (at == std::string::npos) continue;
      const char* marker = sign == "@@" ? "zebra{}x" : "Qk7zebra{}W9pXf2Lr";
      form.replace(at, 2, fmt::format(fmt::runtime(marker), 100 + count_++));
    }
    return form;
  }

 private:
  int count_ = 0;
};

TEST(Redaction, TakesOutEachForm) {
  Planter planter;
  for (const std::string& form : kArgumentForms) {
    const Strings shown = redact(split_command("train " + planter.plant(form) + " --steps 7"));
    EXPECT_FALSE(contains(shell_join(shown), "zebra")) << shell_join(shown);
    EXPECT_TRUE(shell_join(shown).ends_with(" --steps 7")) << shell_join(shown);
    EXPECT_EQ(redact(shown), shown);
  }
  for (const std::string& form : kVariableForms) {
    const std::string text = planter.plant(form);
    const std::string name = text.substr(0, text.find('='));
    const std::string shown = redact(name, text.substr(name.size() + 1));
    EXPECT_FALSE(contains(shown, "zebra")) << form << "\n" << shown;
    EXPECT_EQ(redact(name, shown), shown);
  }
}

TEST(Redaction, TakesOutOnlyTheSecret) {
  const auto shown = [](const char* command) { return redact(split_command(command)).back(); };
  EXPECT_EQ(shown("sh -c 'HF_TOKEN=abcd sh w.sh 1024'"), "HF_TOKEN=<redacted> sh w.sh 1024");
  EXPECT_EQ(shown(R"(sh -c 'PASSWORD="a b" go; go --api-key x1 -n 2')"),
            R"(PASSWORD="<redacted>" go; go --api-key <redacted> -n 2)");
  EXPECT_EQ(shown("x https://me:a/b@host/x?n=2"), "https://<redacted>@host/x?n=2");
  EXPECT_EQ(shown("x https://x-access-token:pw@host/a.git"), "https://<redacted>@host/a.git");
  EXPECT_EQ(shown("x '/v1?api-version=2024-02-01&api-key=abc'"),
            "/v1?api-version=2024-02-01&api-key=<redacted>");
  EXPECT_EQ(shown("x -H 'Authorization: Basic abc'"), "Authorization: Basic <redacted>");
  EXPECT_EQ(shown(R"(x '{"token": "abc", "top_k": 4096}')"),
            R"({"token": "<redacted>", "top_k": 4096})");
}

TEST(Redaction, LeavesWhatIsHarmless) {
  for (const char* command : {
           "x --max-tokens 4096 --max-token 4096 --max-num-batched-token=8192 --tokens 100000",
           "x --eos-token '</s>' --pad_token_id 50256 --tokenizer gpt2 --sort-key length",
           "x --moe-token-dispatcher-type alltoall --use-auth-token train.py",
           "x --pass 2 --pin-memory 1",
           "x --model Qwen/Qwen2.5-72B-Instruct-GPTQ-Int4 --arch Qwen2ForCausalLM GPT2LMHeadModel",
           "x Wan-AI/Wan2.2-T2V-A14B-Diffusers StableDiffusionXLPipeline mobilenetv3large100",
           "x --shape 1024x1024x4096 --layout tp2pp4dp8ep16 --seed 12345678901234567890",
           "x --revision 0e9e39f249a16976918f6564b8830bc894c89659 --key-file /run/secrets/key",
           "x /tmp/tmp.Xk3j9aQp1zLm0Rt/out runs/a8f3c2d19b7e4f60 gs://b/a8f3c2d19b7e4f60a1/x",
           "x https://host:8000/v1?stream=true git@github.com:a/b.git ssh://git@host/a",
           "docker run -u 1000:1000 -p 8000:8000 -v /a:/b ubuntu:24.04 python -u train.py",
           "docker run ubuntu:24.04@sha256:0e9e39f249a16976918f6564b8830bc894c896590e9e39f2",
           "mpirun -H a:8,b:8 -x HF_TOKEN srun -p batch curl -H 'Content-Type: application/json'",
           "sh -c 'HF_TOKEN=$HF_TOKEN TOKEN= run --api-key \"$KEY\" --password $(cat p) 4096'",
           "sh -c 'curl -H \"Authorization: Bearer $T\" https://me:${PW}@host'",
           "sh -c 'git checkout 0e9e39f249a16976918f6564b8830bc894c89659 && make'",
           "x --pattern 'token: (?P<ms>[0-9.]+)' XLA_FLAGS=--xla_dump_hlo_pass_re=fusion",
           "env CUDA_VISIBLE_DEVICES=GPU-8932f937-d72c-4106-c12f-20bd9faed9f6 N_PASS=3 KEYBOARD=us",
           "env JAX_DEFAULT_MATMUL_PRECISION=tensorfloat32 NCCL_SOCKET_IFNAME=enp175s0f0np0",
           "env NCCL_IB_HCA=rocep145s0f0 JAX_DEFAULT_PRNG_IMPL=threefry2x32",
           "x --tokenizer-type GPT2BPETokenizer DDIMScheduler AutoencoderKL FSDP2Strategy",
           R"(x '{"kv_connector":"P2pNcclConnector"}' key_proj=offload data.response_key=answer)",
           "x data.reward_fn_key=data_source --caption_key caption --optimization-pass fuse",
           "x --eval math:pass@1 abfss://container@account.dfs.core.windows.net/data",
           "ssh login srun -p h100 python -u pkg.module:app test_password.py next",
           "docker run -u me:users --user=root:root image",
           "env TOKENIZERS_PARALLELISM=false VLLM_ATTENTION_BACKEND=FLASH_ATTN",
           "env MODEL=efficientnetb7",
       }) {
    EXPECT_EQ(redact(split_command(command)), split_command(command));
  }
}

// If each word were compared with all the words before it, this would take billions of matches.
TEST(Redaction, ScansAHugeLineInOnePass) {
  std::string line = "docker login";
  for (int i = 0; i < 100'000; ++i) line += " a";
  EXPECT_TRUE(redact(line + " -p zebra") == line + " -p <redacted>");
}

TEST(Redaction, KeepsSettingsApartThatOnlyMayBeSecret) {
  EXPECT_NE(redact("--routing-key", "east"), redact("--routing-key", "west"));
  EXPECT_TRUE(redact("--routing-key", "east").starts_with("<redacted:"));
  EXPECT_EQ(redact("--password", "east"), redact("--password", "west"));
}

TEST(Redaction, FindsASecretInOutputHoweverItIsSpelled) {
  Secrets secrets;
  secrets.add(Strings{"x", "--password", "p@ss/w\"rd1", "--token", "abcd", "a://me:s%2Fcret9@h"});
  EXPECT_EQ(secrets.remove_from(R"(p%40ss%2Fw%22rd1 p@ss/w\"rd1 s/cret9 abcd abcde)"),
            "<redacted> <redacted> <redacted> <redacted> abcde");
  EXPECT_EQ(
      secrets.remove_from("Namespace(api_key='new', max_tokens=4096)\nGET /a?token=n3wer5678"),
      "Namespace(api_key='<redacted>', max_tokens=4096)\nGET /a?token=<redacted>");
  const std::string ordinary =
      "completed step: 3, seconds: 0.125, Tokens/s/device: 8192.0, loss: 1.0\n"
      "forward pass: 1234 ms, time per token: 12.5ms, token: the, KeyError: 'weight'\n"
      "triton_poi_fused_a8f3c2d19b7e4f60 at http://127.0.0.1:8000/docs hf_token=None\n";
  EXPECT_EQ(secrets.remove_from(ordinary), ordinary);
}

TEST(Redaction, FindsASecretThatOnlyTheOutputHas) {
  Planter planter;
  for (const char* form :
       {"+ wandb login @@", "++ curl -u me:@@ https://host", "+ serve --password @@ --port 1",
        "CalledProcessError: Command 'serve --api-key @@' returned 1",
        "  wandb_api_key ........ @@", "| api_key | @@ |", "│ password │ @@ │",
        "[('HF_TOKEN', '@@')]", "\x1b[36mapi_key\x1b[0m=\x1b[35m@@\x1b[0m",
        "headers={'X-Tenant': '@@'}", "C:\\> setx API_KEY @@", "setenv HF_TOKEN @@",
        "set -x API_KEY @@"}) {
    const std::string shown = Secrets().remove_from(planter.plant(form) + "\n");
    EXPECT_FALSE(contains(shown, "zebra")) << shown;
  }
  for (const std::string line : {"fwd_pass: 12.5ms/it", "  max_tokens ........ 4096",
                                 "| key | value |", "+ train --max-tokens 4096 -n 2"}) {
    EXPECT_EQ(Secrets().remove_from(line), line);
  }
}

class Leaks : public CommandTest {
 protected:
  /// The command prints all that it was given, and fails where it is asked to.
  Leaks() {
    write_program("show", R"(printf '%s\n' "$@"; env; echo "took ${MS:-10}"; echo "took ${MS:-10}"
      [ -z "$FAIL" ] || { echo "no access with $HF_TOKEN"; exit 1; })");
    for (const std::string& form : kArgumentForms) {
      // Each is a command of its own, as far as its place is concerned.
      for (const std::string& word : split_command(planter.plant(form))) words.push_back(word);
      words.emplace_back(";");
    }
    std::string exports;
    for (const std::string& form : kVariableForms) {
      variables.push_back(planter.plant(form));
      const std::size_t equals = form.find('=') + 1;
      exports +=
          "export " + form.substr(0, equals) + shell_quote(variables.back().substr(equals)) + "\n";
    }
    write("secrets.env", exports);
  }

  /// All that `script` prints and writes under "out", and the names of those files.
  void expect_no_marker(const std::string& script, const std::string& sign_of_work) const {
    const Outcome outcome =
        run("mkdir out; {\n" + script + "\n} > out/said 2>&1; find out > names");
    EXPECT_TRUE(has(read_bytes(path("out/said")), sign_of_work)) << outcome.err;
    EXPECT_EQ(run("grep -rao '.\\{0,60\\}zebra.\\{0,9\\}' out names").out, "");
  }

  static constexpr const char* kReports = " -o - -o out/r.json -o out/r.html -o out/r.csv";
  Planter planter;
  Strings words{"./show"};
  Strings variables;
};

TEST_F(Leaks, NoneFromRun) {
  std::string options = planter.plant(" --set api_key=@@");
  for (const std::string& variable : variables) options += " --env " + shell_quote(variable);
  const std::string command = " -- " + shell_join(words) + "\n";
  expect_no_marker("laptime run -o out/a" + options + kReports + command +
                       "laptime run -o out/b --env-file secrets.env --env FAIL=1" + command +
                       ". ./secrets.env; laptime run -o out/c -- ./show\n"
                       "laptime diff out/a out/c; laptime compare out/[abc] --format json\n"
                       "laptime env; laptime env out/a",
                   "no access with <redacted>");
}

TEST_F(Leaks, NoneFromAKeyThatComesALineAtATime) {
  write("key", "-----BEGIN PRIVATE KEY-----\n" + std::string(59, 'A') + "zebra\nzebra+A=\n" +
                   "-----END PRIVATE KEY-----\nnext line\n");
  expect_no_marker(
      "laptime run -o out/a -- sh -c 'while read l; do echo $l; sleep 0.05; done < key'",
      "next line");
}

TEST_F(Leaks, BisectDoesNotPassOverASettingThatWasLeftOut) {
  ASSERT_EQ(run("for v in east west; do laptime run -o $v --env ROUTING_KEY=$v true; done").status,
            0);
  EXPECT_TRUE(has(refusal("laptime bisect --good east --bad west"), "ROUTING_KEY differs, but"));
}

TEST_F(Leaks, NoneFromSweep) {
  List command(words.begin(), words.end());
  command.insert(command.end(), {"--api-key", "{k}"});
  std::string plan = "command: " + text_of(command) + "\n";
  plan += planter.plant("matrix: {k: [@@, %%], ") + planter.plant("env: {MY_SECRET: [@@]}}\n");
  plan += planter.plant("set: {token: @@}\nenv_file: secrets.env\nrepeats: 1\n");
  plan += planter.plant(
      "server: {command: [sh, -c, 'echo up $1; exec sleep 100', --api-key, @@], ready_line: up}\n");
  write("p.yaml", plan);
  write("q.yaml", planter.plant("command: 'true'\nrepeats: 1\nserver: {command: 'true', ready: "
                                "'http://127.0.0.1:{port}/health?key=@@'}"));
  expect_no_marker(std::string("laptime sweep q.yaml -o out/q\n"
                               "laptime sweep p.yaml --dry-run --format json\n"
                               "laptime sweep p.yaml --dry-run; laptime sweep p.yaml -o out/s") +
                       kReports,
                   "is fastest");
}

TEST_F(Leaks, NoneFromBisect) {
  write("good.env", planter.plant("HF_TOKEN=@@\n"));
  write("bad.env", planter.plant("HF_TOKEN=@@\nMS=90\n") + planter.plant("X=a://me:@@@h\n"));
  expect_no_marker(
      ". ./secrets.env; laptime bisect --good good.env --bad bad.env --keep out/runs " +
          planter.plant("--try API_KEY=@@ --pattern 'took (?P<ms>.*)'") + kReports + " -- " +
          shell_join(words),
      "MS=90 is to blame");
}

TEST_F(Leaks, NoneFromLoad) {
  std::string options = " --num-prompts 2 --save-detailed --save-result --result-dir out";
  for (const char* option :
       {" --header X-Gateway=@@", " 'Cookie: a=b; sid=@@'", " --set hf_token=@@",
        R"( --extra-body '{"auth": {"word": "@@"}}')", R"( --extra-body '{"tenant": ["%%"]}')"}) {
    options += planter.plant(option);
  }
  const std::string load = "laptime load --base-url http://127.0.0.1:$(cat port)";
  expect_no_marker(
      ". ./secrets.env; python3 '" + source_path("tests/measure/load/scripted_server.py") +
          "' > port &\n" + awaiting("[ -s port ]") + planter.plant("export OPENAI_API_KEY=@@\n") +
          load + options +
          planter.plant(" --endpoint '/v1/chat/completions?api-key=@@' -o out/text") + kReports +
          "\n" + load + options + planter.plant(" --endpoint '/v1/videos?t=@@' -o out/video\n") +
          load + planter.plant("/%%/v1 --model m --warmups 1\n") + load +
          planter.plant(" --endpoint '/none?sig=@@' -o out/none --num-prompts 1\n") +
          "laptime compare out/text out/video; kill $!",
      "requests/s, mean latency");
  EXPECT_EQ(number_at(stored("out/r.json"), "completed"), 2);
}

TEST_F(Leaks, NoneFromAnError) {
  std::string script;
  for (const char* form :
       {"laptime load --api-key @@", "laptime load --base-url http://me:@@@host",
        "laptime load --host h --api-key-env %%", "laptime run -o out/a --env %% -- true",
        R"(laptime load --host h --extra-body '{"token": "@@"')",
        "laptime run -o out/b train --password @@", "laptime run -o out/c -- HF_TOKEN=@@ true",
        "echo 'command: HF_TOKEN=@@ x' > p.yaml; laptime sweep p.yaml --dry-run",
        "echo 'wandb login @@' > e.env; laptime run -o out/d --env-file e.env true"}) {
    script += planter.plant(form) + "\n";
  }
  expect_no_marker(script, "is not NAME=value");
}

TEST_F(Leaks, NoneFromARecordOfAnEarlierRelease) {
  write("old/run.json", planter.plant(R"({"laptime_run_record": 1, "status": "pass", "wall_ns": 9,
      "command": ["train", "--wandbApiKey", "@@"]})"));
  expect_no_marker("laptime run -o new true; laptime diff old new; laptime compare old new",
                   "--wandbApiKey");
}

TEST_F(Leaks, TheReproScriptAsksForTheSecretAndRunsTheRest) {
  ASSERT_EQ(run("laptime run -o r -- sh -c 'HF_TOKEN=abcd printenv HF_TOKEN; echo 4096'").status,
            0);
  EXPECT_EQ(run("SECRET_1=again r/repro.sh new").out, "again\n4096\n");
  EXPECT_TRUE(has(run("r/repro.sh new").err, "was left out of this script"));
}

}  // namespace
}  // namespace laptime::test
