"""What nvidia-smi says of the first GPU."""

import subprocess

_ARCH_OF_CAPABILITY = {"9.0": "sm_90a", "10.0": "sm_100a", "10.3": "sm_100f"}
_ARCH_OF_MAJOR = {"8": "sm_80", "12": "sm_120"}


def describe_card() -> dict[str, str]:
    query = ["nvidia-smi", "--query-gpu=name,driver_version,compute_cap", "--format=csv,noheader"]
    name, driver, capability = subprocess.check_output(query, text=True).splitlines()[0].split(", ")
    arch = _ARCH_OF_CAPABILITY.get(capability) or _ARCH_OF_MAJOR[capability.partition(".")[0]]
    return {"name": name, "driver": driver, "arch": arch}
