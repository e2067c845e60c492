"""Starts a Python agent again and again, by forking an interpreter that has its libraries loaded.

Only installed libraries are loaded ahead. The agent's own files are read afresh each time.
Orders come on stdin and news goes to stdout, as lines of JSON. The other side is fork-server.ts.
"""

import atexit
import codecs
import contextlib
import functools
import gc
import importlib
import io
import json
import os
import pathlib
import runpy
import select
import signal
import site
import sys
import sysconfig
import time
import types

LIBRARY_FOLDERS = tuple(
    os.path.join(os.path.abspath(folder), "")
    for folder in [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
)
# They must be imported before the modules that they patch.
PATCHERS = ("gevent", "eventlet")


def tell(**news):
    line = memoryview(json.dumps(news).encode() + b"\n")
    while line:
        line = line[os.write(1, line) :]


def rename(name):
    with open("/proc/self/comm", "w") as file:
        file.write(name)


def is_library(module):
    file = getattr(module, "__dict__", {}).get("__file__")
    return not isinstance(file, str) or file.startswith(LIBRARY_FOLDERS)


def preload(names):
    """Gives the variables that the libraries read as they loaded, or None if a fork would not be like a new start."""
    read = set()
    lookup = type(os.environ).__getitem__
    before, files = set(sys.modules), os.listdir("/proc/self/fd")

    def noting(environ, name):
        read.add(os.fsdecode(name))
        return lookup(environ, name)

    type(os.environ).__getitem__ = noting
    for name in names:
        try:
            importlib.import_module(name)
        except ImportError:
            pass  # It was made by another module, and has no file of its own.
    type(os.environ).__getitem__ = lookup
    is_alone = len(os.listdir("/proc/self/task")) == 1 and os.listdir("/proc/self/fd") == files
    has_only_libraries = all(is_library(sys.modules[name]) for name in set(sys.modules) - before)
    is_patched = any(name in sys.modules for name in PATCHERS)
    return list(read) if is_alone and has_only_libraries and not is_patched else None


def serve():
    """Returns only in a fork, with the order to start."""
    pid, outputs, stdin, unread = None, {}, None, b""
    has_ended, on_end = os.pipe()
    os.set_blocking(on_end, False)
    signal.set_wakeup_fd(on_end)
    signal.signal(signal.SIGCHLD, lambda *_: None)

    def pass_on(pipe):
        data = os.read(pipe, 65536)
        stream, decoder = outputs[pipe]
        if data:
            tell(output=decoder.decode(data), stream=stream)
        else:
            os.close(pipe)
            del outputs[pipe]

    def send(number):
        try:
            os.killpg(pid, number)
        except ProcessLookupError:
            # It has not yet made its group, or it is gone.
            if not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                os.kill(pid, number)

    while True:
        ready = select.select([0, has_ended, *outputs], [], [])[0]
        for pipe in set(ready) & set(outputs):
            pass_on(pipe)
        if has_ended in ready:
            os.read(has_ended, 4096)
            if pid and os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                send(signal.SIGKILL)
                status = os.waitpid(pid, 0)[1]
                for pipe in list(outputs):
                    while pipe in outputs and select.select([pipe], [], [], 0)[0]:
                        pass_on(pipe)
                for pipe in outputs:
                    os.close(pipe)
                pid, outputs = None, {}
                tell(exit=os.WEXITSTATUS(status) if os.WIFEXITED(status) else None)
        if 0 not in ready:
            continue
        *lines, unread = (unread + (os.read(0, 65536) or sys.exit())).split(b"\n")
        for order in map(json.loads, lines):
            if "signal" in order:
                if pid:
                    send(signal.Signals[order["signal"]])
                tell(done=True)
                continue
            if "write" in order:
                with contextlib.suppress(OSError, TypeError):
                    os.write(stdin, order["write"].encode())
                tell(done=True)
                continue
            if stdin is not None:
                os.close(stdin)
            its_stdin, stdin = os.pipe() if order["hasInput"] else (os.open(os.devnull, os.O_RDONLY), None)
            pipes = {"stdout": os.pipe(), "stderr": os.pipe()}
            pid = os.fork()
            if pid == 0:
                os.setsid()
                signal.set_wakeup_fd(-1)
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                for number, file in enumerate([its_stdin, pipes["stdout"][1], pipes["stderr"][1]]):
                    os.dup2(file, number)
                os.closerange(3, 64)
                return order
            os.close(its_stdin)
            for stream, (ours, its) in pipes.items():
                os.close(its)
                outputs[ours] = stream, codecs.getincrementaldecoder("utf-8")("replace")


def report(file, environ, pid):
    """Writes down what the next fork server should load, and the variables that the agent set for itself."""
    if os.getpid() != pid:
        return
    modules = [name for name, module in list(sys.modules.items()) if name != "__main__" and is_library(module)]
    changed = [name for name in {*environ, *os.environ} if environ.get(name) != os.environ.get(name)]
    with open(file, "w") as out:
        out.write(json.dumps({"modules": modules, "changed": changed}))


def become(order, arguments):
    """Does what `python3 ARGUMENTS` would have."""
    rename(os.path.basename(sys.executable)[:15])
    for name, value in order["env"].items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    time.time()  # The preloaded clock now finds this run's.
    if "reportTo" in order:
        write = functools.partial(report, order["reportTo"], dict(os.environ), os.getpid())
        atexit.register(write)
        # A service never exits: it is killed.
        sys.addaudithook(lambda event, _: event == "socket.connect" and write())
    main = types.ModuleType("__main__")
    # This module's own globals must outlive its place in sys.modules.
    sys.modules["__fork_server__"], sys.modules["__main__"] = sys.modules["__main__"], main
    main.__builtins__ = sys.modules["builtins"]
    if arguments[0] == "-m":
        sys.argv = ["-m", *arguments[2:]]
        runpy._run_module_as_main(arguments[1])
        return
    sys.argv = arguments
    main.__file__ = os.path.abspath(arguments[0])
    with open(main.__file__, "rb") as script:
        code = compile(script.read(), main.__file__, "exec", dont_inherit=True)
    exec(code, main.__dict__)


def flush(files):
    for file in files:
        with contextlib.suppress(Exception):
            file.flush()


def finish(code, preloaded):
    """Ends as Python does, but takes apart only the agent's own modules: the libraries would take longer than the run."""
    if not isinstance(code, (int, type(None))):
        print(code, file=sys.stderr)
        code = 1
    if "threading" in sys.modules:
        sys.modules["threading"]._shutdown()
    atexit._run_exitfuncs()
    files = [file for file in gc.get_objects() if issubclass(type(file), io.IOBase)]
    flush(files)
    del files
    for name in set(sys.modules) - preloaded:
        del sys.modules[name]
    gc.collect()
    flush([sys.stdout, sys.stderr])
    os._exit((code or 0) & 255)


rename("fork-server")
modules_file, first = sys.argv[1:]
sys.path[0] = os.getcwd() if first == "-m" else os.path.dirname(os.path.realpath(first))
tell(read=preload(json.loads(pathlib.Path(modules_file).read_text())["modules"] if modules_file else []))
# A collection in a fork would copy every page that these objects lie on.
gc.freeze()
preloaded = {*sys.modules, "__fork_server__"} - {"__main__"}
order = serve()
code = None
try:
    become(order, order["arguments"])
except SystemExit as exit:
    code = exit.code
except BaseException:
    sys.excepthook(*sys.exc_info())
    code = 1
finish(code, preloaded)
