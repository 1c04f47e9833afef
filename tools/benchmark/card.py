"""What nvidia-smi says of the first GPU."""

import subprocess

_ARCH_OF_CAPABILITY = {
    "8.0": "sm_80",
    "8.6": "sm_86",
    "8.7": "sm_80",
    "8.9": "sm_89",
    "9.0": "sm_90a",
    "10.0": "sm_100a",
    "10.3": "sm_100f",
    "12.0": "sm_120f",
    "12.1": "sm_120f",
}


def describe_card() -> dict[str, str]:
    query = ["nvidia-smi", "--query-gpu=name,driver_version,compute_cap", "--format=csv,noheader"]
    name, driver, capability = subprocess.check_output(query, text=True).splitlines()[0].split(", ")
    if capability not in _ARCH_OF_CAPABILITY:
        raise RuntimeError(f"no target is known for the {name}, of compute capability {capability}")
    return {"name": name, "driver": driver, "arch": _ARCH_OF_CAPABILITY[capability]}
