"""Our kernels, started only once the kernel before has ended, as the floor and every peer are."""

import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmark.implementations import Call, Run, tilec


def bind(call: Call) -> Run:
    folders = replace(call.folders, scratch=Path(tempfile.mkdtemp(dir=call.folders.scratch)))
    compiled = shutil.copytree(call.folders.compiled(call.case), folders.compiled(call.case))
    file = compiled / f"{call.case.op_name}.json"
    manifest = json.loads(file.read_text())
    for variant in manifest["variants"]:
        for launch in variant["launches"]:
            launch["overlaps"] = False
    file.write_text(json.dumps(manifest))
    return tilec.bind(replace(call, folders=folders))
