"""Near twins among feature vectors or images: rows so alike that to train on one is to train on the other."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

_NEAR = 0.05  # of the typical distance between two rows
_EQUAL = 1e-4  # of it: rows this near are copies, however many there are
_SEARCHED_AXES, _NEIGHBOURS = 8, 16
_SAMPLED_PAIRS, _PAIRS_AT_ONCE = 2000, 1000


def twin_groups(vectors: np.ndarray, pictures: np.ndarray | None = None) -> np.ndarray:
    """[rows]: for each row, the first that is its near twin by its vector or its picture, or else itself."""
    scaled = vectors.astype(float) / (float(np.abs(vectors).max()) or 1)  # so that no square overflows
    # Standardising magnifies a column that holds only rounding noise, so copies are sought without it too.
    copies = _groups_within(scaled, _EQUAL * _typical_distance(scaled))
    copies = np.where(np.bincount(copies)[copies] <= _NEIGHBOURS, copies, np.arange(len(copies)))
    groups = [copies, _near_groups(standardised(scaled))]
    if pictures is not None:  # an encoder can set a resized or compressed copy well apart from its original
        groups.append(_near_groups(pictures.reshape(len(pictures), -1)))
    return joined_groups(*groups)


def joined_groups(*groupings: np.ndarray) -> np.ndarray:
    """Rows that share a group in any of the `groupings` share one here. A group goes by its first row."""
    count = len(groupings[0])
    return _components(np.tile(np.arange(count), len(groupings)), np.concatenate(groupings), count)


def standardised(vectors: np.ndarray) -> np.ndarray:
    """[rows, columns], with a mean of 0 and a deviation of 1 in each column that varies."""
    columns = vectors.astype(float) / np.abs(vectors).max(0).astype(float).clip(np.finfo(float).tiny)
    return (columns - columns.mean(0)) / np.where(np.ptp(columns, axis=0) > 0, columns.std(0), np.inf)


def _typical_distance(rows: np.ndarray) -> float:
    sampled = np.random.default_rng(0).integers(len(rows), size=(2, _SAMPLED_PAIRS))
    return float(np.quantile(_distances(rows, *sampled), 0.75))


def _near_groups(rows: np.ndarray) -> np.ndarray:
    typical = _typical_distance(rows)
    groups = _groups_within(rows, _NEAR * typical)
    # A group with a quarter of all rows is a class far from the rest. Its twins are on its own scale.
    for group in np.flatnonzero(np.bincount(groups) >= max(5, len(rows) / 4)):
        members = np.flatnonzero(groups == group)
        if _distances(rows, members, groups[members]).max() > _EQUAL * typical:
            groups[members] = members[_near_groups(rows[members])]
    return groups


def _groups_within(rows: np.ndarray, radius: float) -> np.ndarray:
    numbers = np.arange(len(rows))
    groups = _linked(rows, radius)
    # Along a continuum, near rows link up into long chains, and those are no twins.
    for group in np.unique(groups[_distances(rows, numbers, groups) > 3 * radius]):
        members = np.flatnonzero(groups == group)
        groups[members] = members[_groups_within(rows[members], radius / 2)]
    return groups


def _linked(rows: np.ndarray, radius: float) -> np.ndarray:
    """Groups in which each row lies within the `radius` of another."""
    # A random projection keeps near rows near, and a tree can search its few axes.
    axes = np.random.default_rng(0).standard_normal((rows.shape[1], _SEARCHED_AXES)) / _SEARCHED_AXES**0.5
    points = np.concatenate(
        [(some := _floats(rows, at)) @ axes.astype(some.dtype) for at in _chunks(len(rows))]
    )
    _, nearest = KDTree(points).query(points, _NEIGHBOURS, distance_upper_bound=2 * radius + 1e-12)
    first, places = np.nonzero((nearest < len(rows)) & (nearest != np.arange(len(rows))[:, None]))
    second = nearest[first, places]
    is_near = _distances(rows, first, second) <= radius
    groups = _components(first[is_near], second[is_near], len(rows))
    # The nearest of a row in a large group are all in that group, so groups are compared again as wholes.
    leaders, places = np.unique(groups, return_inverse=True)
    return groups if len(leaders) == len(rows) else leaders[_linked(rows[leaders], radius)][places]


def _distances(rows: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    gaps = (_floats(rows, first[at]) - rows[second[at]] for at in _chunks(len(first)))
    return np.concatenate([np.linalg.norm(each, axis=1) for each in gaps])


def _chunks(count: int) -> list[np.ndarray]:
    return np.array_split(np.arange(count), 1 + count // _PAIRS_AT_ONCE)


def _floats(rows: np.ndarray, some: np.ndarray) -> np.ndarray:
    """Pictures are bytes, and all of them as floats would take four times their memory."""
    return rows[some].astype(np.result_type(rows.dtype, np.float32), copy=False)


def _components(first: np.ndarray, second: np.ndarray, count: int) -> np.ndarray:
    links = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    labels = connected_components(links, directed=False)[1]
    return np.unique(labels, return_index=True)[1][labels]
