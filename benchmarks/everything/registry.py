"""Ways to declare jobs. A job takes a `Case`, and returns the call to be timed."""

import tempfile
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn import ensemble, tree

import bagwood as bw

JOBS, PEERS = {}, {}
FOLDER = tempfile.TemporaryDirectory()


def add(name, prepare, kind, peer=False, **options):
    """A job on a model: ``prepare(case, make)``, where ``make`` takes "new" or "fitted"."""

    def job(library, case):
        return prepare(case, lambda state: getattr(case, state)(kind, library, **options))

    settings = ", ".join(f"{key}={value!r}" for key, value in options.items())
    name = f"{name}: {kind}" + f"({settings})" * bool(options)
    JOBS[name] = partial(job, bw)
    if peer:
        PEERS[name] = partial(job, tree if hasattr(tree, kind) else ensemble)


def fit(kind, peer=False, **options):
    def prepare(case, make):
        model = make("new")
        return partial(model.fit, case.X, case.y(model))

    add("fit", prepare, kind, peer, **options)


def ask(name, call, *kinds, peer=False, **options):
    """Jobs that are ``call(model, X, y)``, on a fitted model of each kind."""

    def prepare(case, make):
        model = make("fitted")
        return partial(call, model, case.X, case.y(model))

    for kind in kinds:
        add(name, prepare, kind, peer, **options)


def methods(kind, names, *arguments, peer=False, **options):
    for name in names.split():
        ask(name, partial(call_method, name, arguments), kind, peer=peer, **options)


def call_method(name, arguments, model, X, y):
    return getattr(model, name)(X, *arguments)


def attributes(kind, names, peer=False):
    for name in names.split():
        ask(name, partial(read_attribute, name), kind, peer=peer)


def read_attribute(name, model, X, y):
    found = getattr(model, name)
    return found() if callable(found) else found


def shown(function):
    """The function, and then its result as text and as a frame."""

    def run(*arguments, **options):
        result = function(*arguments, **options)
        return str(result), result.to_frame()

    return run


def drawn(plot):
    plt.switch_backend("agg")

    def run(*arguments):
        np.ravel(plot(*arguments))[0].figure.canvas.draw()
        plt.close("all")

    return run


def path(name):
    return Path(FOLDER.name) / name


def on_data(name, function, *fields, peer=None):
    """A job on some fields of a case, without a model."""

    def job(function, case):
        return partial(function, *(getattr(case, field) for field in fields))

    JOBS[name] = partial(job, function)
    if peer:
        PEERS[name] = partial(job, peer)
