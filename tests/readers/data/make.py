"""Has NumPy save one 2 x 3 matrix in every way that is read, and some arrays that are refused."""

from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
MATRIX = np.array([[0.5, -1.25, -np.inf], [3.0, -0.0078125, -20.0]])


def main() -> None:
    arrays = {
        "good-f16": MATRIX.astype("<f2"),
        "good-f32": MATRIX.astype("<f4"),
        "good-f64-big-endian": MATRIX.astype(">f8"),
        "good-f16-big-endian-fortran": np.asfortranarray(MATRIX.astype(">f2")),
        "good-batch-first-fortran": np.asfortranarray(MATRIX[None]),
        "good-batch-second": MATRIX[:, None],
        "no-frames": MATRIX[:0],
        "batch": np.stack([MATRIX, MATRIX]),
        "vector": MATRIX[0],
        "integers": np.arange(6).reshape(2, 3),
    }
    for name, array in arrays.items():
        np.save(HERE / f"{name}.npy", array)
    with open(HERE / "good-version-2.npy", "wb") as file:
        np.lib.format.write_array(file, MATRIX, version=(2, 0))
    np.savez(HERE / "archive.npz", MATRIX)


if __name__ == "__main__":
    main()
