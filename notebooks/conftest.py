"""nbval runs every notebook in the smoke profile, from an empty store."""

import os
import tempfile

OUTPUT = tempfile.TemporaryDirectory(prefix="tide-nbval-")
# Set on import, since nbval starts its kernels outside any fixture.
os.environ.update(TIDE_PROFILE="smoke", TIDE_DEVICE="cpu", TIDE_OUT=OUTPUT.name, TQDM_DISABLE="1")
