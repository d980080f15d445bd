"""Starts LocalStack without Docker. Its functions run in Node processes, and dynalite is its DynamoDB."""

import logging
import os
import signal
import socket
import subprocess
import sys
import threading
from functools import partial

LOOPBACK = {"127.0.0.1", "localhost"}


def keep_on_loopback(event, args):
    """The settings already turn off analytics and downloads. This stops what they miss, and fails the test run."""
    if event in ("socket.bind", "socket.connect", "socket.sendto") and args[0].family != socket.AF_UNIX:
        host = args[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = args[0]
    else:
        return
    # It asks whether names such as s3.localhost resolve, which may reach a DNS server.
    if str(host).endswith(".localhost"):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
    if host not in LOOPBACK:
        print(f"NOT LOOPBACK: {event} {host!r}", flush=True)
        raise PermissionError(f"{host!r} is not 127.0.0.1")


def end_with_parent():
    """The input closes however the parent ends. The group has dynalite and the functions too."""
    sys.stdin.read()
    os.killpg(os.getpid(), signal.SIGKILL)


threading.Thread(target=end_with_parent, daemon=True).start()
# Before LocalStack's imports, some of which open sockets.
sys.addaudithook(keep_on_loopback)
# Otherwise urllib3 binds ::1 to see whether it can.
socket.has_ipv6 = False

from localstack.runtime.main import main
from localstack.services.dynamodb.server import DynamodbServer
from localstack.services.lambda_.invocation import runtime_executor
from localstack.utils.threads import start_thread
from node_executor import NodeExecutor
from twisted.internet import endpoints


def start_dynalite(server):
    options = ["--host", "127.0.0.1", "--port", str(server.port), "--createTableMs", "0"]
    return start_thread(lambda _: subprocess.run([os.environ["NODE"], os.environ["DYNALITE"], *options]))


# Its gateway takes only the port from GATEWAY_LISTEN, and would listen on every interface.
endpoints.TCP4ServerEndpoint = partial(endpoints.TCP4ServerEndpoint, interface="127.0.0.1")
# LocalStack would download DynamoDB Local.
DynamodbServer.do_start_thread = start_dynalite
runtime_executor.get_runtime_executor = lambda: NodeExecutor
# It would warn of each invocation, since the functions print to this output and not to CloudWatch.
logging.getLogger("localstack.services.lambda_.invocation.version_manager").setLevel(logging.ERROR)
main()
