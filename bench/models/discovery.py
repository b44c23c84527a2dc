"""Finds an adapter's file by name or path, and the class of each role in its module."""

import importlib
import inspect
import pkgutil
from pathlib import Path
from types import ModuleType

from bench.errors import InputError
from bench.models.roles import ROLES, Adapter
from bench.utils.text import format_suggestion, match_choice, normalize_name

BUILT_IN_PACKAGE = "bench.adapters"


def list_built_in_names() -> list[str]:
    """Return the names of the built-in models, without importing their modules."""
    package = importlib.import_module(BUILT_IN_PACKAGE)
    return [normalize_name(module.name) for module in pkgutil.iter_modules(package.__path__)]


def find_role_class(role: str, module: ModuleType, path: Path) -> type[Adapter] | None:
    """Return the most derived subclass of `role` that `module` defines, if there is one."""
    subclasses = [
        member
        for member in dict.fromkeys(filter(inspect.isclass, vars(module).values()))
        if issubclass(member, ROLES[role]) and member.__module__ == module.__name__
    ]
    base_classes = {base for subclass in subclasses for base in subclass.__mro__[1:]}
    leaves = [subclass for subclass in subclasses if subclass not in base_classes]
    if len(leaves) > 1:
        names = ", ".join(leaf.__name__ for leaf in leaves)
        raise InputError(f"{path}: define one subclass of bench.{role.title()}; found {names}.")
    return leaves[0] if leaves else None


def locate_adapter_file(model: object) -> tuple[Path, bool]:
    """Return the adapter file of a built-in name or of a path, and whether it is built in."""
    if not isinstance(model, str | Path):
        kind = "the class" if isinstance(model, type) else "an object of type"
        name = (model if isinstance(model, type) else type(model)).__name__
        hint = " Pass the class, and its keywords as options." * isinstance(model, Adapter)
        raise InputError(
            "model must be the name of a built-in model, the path of a .py file, or a subclass of "
            f"a role such as bench.Forecaster; got {kind} {name}.{hint}"
        )
    path = Path(model).expanduser()
    if path.suffix.casefold() != ".py" and len(path.parts) < 2:
        name = match_choice("model", str(model), list_built_in_names())
        directory = importlib.import_module(BUILT_IN_PACKAGE).__path__[0]
        return Path(directory, f"{name.replace('-', '_')}.py").resolve(), True
    if not path.is_file():
        siblings = [str(path.with_name(file.name)) for file in path.parent.glob("*.py")]
        hint = f" {format_suggestion(str(path), siblings)}" if siblings else ""
        raise InputError(f"there is no adapter file {path}.{hint}")
    return path.resolve(), False
