"""Solves every model again and writes the atlas, in about ten minutes of one core."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial

from tqdm import tqdm

from adsdl.spectral.atlas.solvers import CLASSES, solved
from adsdl.spectral.atlas.table import entry_of, save
from adsdl.spectral.atlas.templates import Template


def entry(name: str, index: int) -> Template:
    return entry_of(*solved(name, index), CLASSES[name].origin)


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        save(
            {
                name: (origin, list(pool.map(partial(entry, name), range(count), chunksize=10)))
                for name, (_, origin, count) in tqdm(CLASSES.items())
            }
        )
