"""Checks and times the five shipped ops beside their peers. Run it as `python3 -m benchmark`."""

import os

# FLA hands its calls to FlashQLA if that is installed, which its column would then be timing.
os.environ["FLA_FLASH_QLA"] = "0"
