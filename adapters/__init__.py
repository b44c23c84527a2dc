"""The built-in models, one module each. They use the same interface as a user's adapter.

Each module has a `VERSION`, which results record in place of a hash of the file. Increment it when
the model's predictions change, also through shared code such as the training loop, or a field of
its card other than `description` and the links. Cached predictions do not depend on it: any edit to
the module, or to one that it uses, invalidates them.

Large libraries are imported where they are used, so that listing the models stays fast.
"""
