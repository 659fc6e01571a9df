"""Executes the notebooks of the current folder in the Deno kernel.

A notebook fails on an error, without a chart, or with large outputs. By default
its outputs are stored. With --check nothing is stored, and the cells run a
second time in the same kernel, which must leave no more workers than the first.
"""

import argparse
import json
import os
import sys
import time
from pathlib import Path
from queue import Empty

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError

MAX_OUTPUT_BYTES = 400_000

COUNT_WORKERS = """
globalThis.liveWorkers = new Set();
globalThis.Worker = class extends Worker {
  constructor(...args) { super(...args); liveWorkers.add(this); }
  terminate() { liveWorkers.delete(this); super.terminate(); }
};
undefined
"""
REMEMBER_WORKERS = "globalThis.workersAfterOnePass = liveWorkers.size"
COMPARE_WORKERS = """
if (liveWorkers.size > workersAfterOnePass) {
  throw new Error(`Workers leak: ${workersAfterOnePass}, then ${liveWorkers.size}`);
}
"""


class PatientClient(NotebookClient):
    """Keeps output that Deno's kernel sends just after it reports being idle."""

    async def async_execute_cell(self, cell, cell_index, *args, **kwargs):
        cell = await super().async_execute_cell(cell, cell_index, *args, **kwargs)
        while cell.cell_type == "code":
            try:
                message = await self.kc.iopub_channel.get_msg(timeout=0.1)
            except Empty:
                break
            if message["msg_type"] != "status":
                self.process_message(message, cell, cell_index)
        return cell


def problem_with(cells):
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    shown = json.dumps([output.get("data", {}) for output in outputs])
    if any(output.output_type == "error" for output in outputs):
        return "a cell shows an error"
    if "image/svg+xml" not in shown:
        return "no cell shows a chart"
    if len(json.dumps(outputs)) > MAX_OUTPUT_BYTES:
        return f"its outputs take more than {MAX_OUTPUT_BYTES} bytes"
    return None


def execute(path, check):
    """Returns what is wrong with the notebook, or None."""
    notebook = nbformat.read(path, as_version=4)
    cells = notebook.cells
    code = nbformat.v4.new_code_cell
    if check:
        again = [code(cell.source) for cell in cells if cell.cell_type == "code"]
        notebook.cells = [
            code(COUNT_WORKERS),
            *cells,
            code(REMEMBER_WORKERS),
            *again,
            code(COMPARE_WORKERS),
        ]
    client = PatientClient(
        notebook,
        kernel_name="deno",
        timeout=300,
        iopub_timeout=300,
        record_timing=False,
        shutdown_kernel="immediate",
    )
    try:
        client.execute()
    except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
        return str(error)
    problem = problem_with(notebook.cells[: len(cells) + 1])
    if problem is None and not check:
        draft = path.with_suffix(".tmp")
        nbformat.write(notebook, draft)
        os.replace(draft, path)
    return problem


def main():
    parser = argparse.ArgumentParser(prog="deno task notebooks", description=__doc__)
    parser.add_argument("names", nargs="*", help="starts of file names, such as 01")
    parser.add_argument("--check", action="store_true")
    arguments = parser.parse_args()
    paths = []
    for name in arguments.names or [""]:
        start = Path(name).name
        found = [p for p in sorted(Path().glob("*.ipynb")) if p.name.startswith(start)]
        if not found:
            parser.error(f"no notebook's name starts with {name!r}")
        paths += found
    failed = False
    for path in paths:
        started = time.monotonic()
        problem = execute(path, arguments.check)
        seconds = time.monotonic() - started
        print(f"{path.name}: {problem or 'ok'} ({seconds:.0f} s)", flush=True)
        failed = failed or problem is not None
    sys.exit(1 if failed else 0)


main()
