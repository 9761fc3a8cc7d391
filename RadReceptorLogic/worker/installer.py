"""Running pip so that it ends with the panel. Nothing is installed yet, so this needs the standard library alone."""

import os
import runpy
import sys
import threading

from RadReceptorLogic.worker.process import detach, kill_with_children


def install(temporary_folder: str, *arguments: str) -> None:
    """Run pip until it is done or standard input closes. All that it leaves unfinished lies in the temporary folder."""
    lifeline = detach()

    def end_with_panel() -> None:
        os.read(lifeline, 1)
        kill_with_children(os.getpid())

    threading.Thread(target=end_with_panel, daemon=True).start()
    os.environ["TMPDIR"] = temporary_folder
    sys.argv[1:] = ["install", *arguments]
    runpy.run_module("pip", run_name="__main__", alter_sys=True)
