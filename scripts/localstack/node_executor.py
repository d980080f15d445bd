"""A Lambda execution environment as a Node process, in place of LocalStack's container."""

import json
import os
import select
import subprocess
from pathlib import Path

from localstack.services.lambda_.invocation.lambda_models import InvocationResult
from localstack.services.lambda_.invocation.runtime_executor import RuntimeExecutor

NODE = os.environ["NODE"]
INVOKER = Path(__file__).with_name("invoker.mjs")


class NodeExecutor(RuntimeExecutor):
    process = None

    @classmethod
    def prepare_version(cls, function_version):
        config = function_version.config
        major = subprocess.check_output([NODE, "-p", "parseInt(process.versions.node)"], text=True).strip()
        # Otherwise the stack could move to another runtime, and its bundles be tested on the old one.
        if config.runtime != f"nodejs{major}.x":
            raise ValueError(f"The function is for {config.runtime}, and {NODE} is Node {major}")
        config.code.prepare_for_execution()

    @classmethod
    def cleanup_version(cls, function_version):
        pass

    def start(self, env_vars):
        self.env = {name: str(value) for name, value in env_vars.items()} | {"AWS_EC2_METADATA_DISABLED": "true"}

    def spawn(self):
        # The answers have a pipe of their own, and what the function prints goes to LocalStack's output.
        reading, writing = os.pipe()
        code = self.function_version.config.code.get_unzipped_code_location()
        self.process = subprocess.Popen(
            [NODE, INVOKER, str(writing)], cwd=code, env=self.env, stdin=subprocess.PIPE, pass_fds=[writing]
        )
        os.close(writing)
        self.answers = os.fdopen(reading, "rb")

    def invoke(self, payload):
        if self.process is None or self.process.poll() is not None:
            self.spawn()
        self.process.stdin.write(json.dumps(payload).encode() + b"\n")
        self.process.stdin.flush()
        is_in_time = select.select([self.answers], [], [], self.function_version.config.timeout)[0]
        line = self.answers.readline() if is_in_time else b""
        outcome, _, answer = line.partition(b" ")
        if not line:
            self.stop()
            why = "The runtime exited" if is_in_time else "Task timed out"
            print(f"INVOCATION FAILED: {self.function_version.id.function_name}: {why}", flush=True)
            answer = json.dumps({"errorMessage": why}).encode()
        return InvocationResult(payload["invoke-id"], answer, is_error=outcome != b"result", logs="")

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def get_address(self):
        return "127.0.0.1"

    def get_endpoint_from_executor(self):
        return "127.0.0.1"

    def get_runtime_endpoint(self):
        return ""

    def get_logs(self):
        return ""
