"""A list that is only a view of a fitted model."""

from typing import Any, NoReturn, TypeVar

T = TypeVar("T")


class ReadOnlyList(list[T]):
    """It refuses changes, which could not reach the model."""

    def _refuse(self, *args: Any, **options: Any) -> NoReturn:
        raise TypeError(
            "This list only shows the fitted model, and cannot change it. For more or fewer "
            "members, set n_estimators and fit again; for a copy to change, use list(...)."
        )

    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)
