"""Measuring in a fresh interpreter, because the peers print, seed generators and set the start method."""

import ast
import contextlib
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import psutil


def in_fresh_process(measure: Callable[..., Any], *arguments: object) -> Any:
    """The plain data that a module-level function returns. Its output is shown only if it fails."""
    # Not multiprocessing: its children have a start method already, and torch-ac then fails to import.
    code = f"from {measure.__module__} import {measure.__name__} as f; print('\\n', f(*{arguments!r}))"
    code = f"import sys; sys.path[:] = {sys.path!r}; {code}"  # or the working folder would come first
    pipe = subprocess.PIPE
    with psutil.Popen([sys.executable, "-c", code], stdout=pipe, stderr=pipe) as child:
        try:
            output, errors = child.communicate()
        except BaseException:
            # A child that ends by itself stops its workers. One that is killed cannot.
            with contextlib.suppress(psutil.NoSuchProcess):
                family = [child, *child.children(recursive=True)]
                for process in family:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        process.kill()
            raise
    if child.returncode:
        raise RuntimeError(f"{measure.__module__} failed:\n{errors.decode(errors='replace')}")
    return ast.literal_eval(output.decode(errors="replace").splitlines()[-1])
