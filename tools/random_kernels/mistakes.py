"""Lines that the language makes errors, since it could not give them their meaning."""

from contextlib import AbstractContextManager, nullcontext

from random_kernels.draft import Draft
from random_kernels.handles import RANGE, TENSOR, VALUE, Handles

# The dtype of a carried value, and what it cannot be given.
MISFITS = (
    ("i32", "0.5"),
    ("i32", "2147483648"),
    ("i64", "2.0"),
    ("u8", "-1"),
    ("i8", "128"),
    ("f16", "100000"),
    ("f16", "1e-06"),
    ("bf16", "257"),
    ("e4m3", "hl::inf"),
    ("boolean", "1"),
    ("f16", "{}.to(hl::f32)"),
    ("i32", "{}.to(hl::i64)"),
)
OPERATIONS = (
    "{} * 1e+300",
    "{}.to(hl::f16) + -1e-300",
    "hl::pow({}, -1)",
    "{} / 9223372036854775808ULL",
    "{} < 18446744073709551615ULL",
)


def write(draft: Draft) -> None:
    if draft.mistake is None:
        handles = Handles(draft)
        draft.choices.weighted({_tensor: 6, _range: 1.5, _value: 2, _operation: 1})(draft, handles)
        handles.finish()


def _tensor(draft: Draft, handles: Handles) -> None:
    """An assignment that the code after its body sees, or else a later iteration."""
    choices = draft.choices
    a, b = (draft.variable(TENSOR, each, "auto") for each in handles.inputs)
    is_seen_after = not choices.chance(0.35)
    with handles.scope(choices.pick(("when", "for", "while")[not is_seen_after :])):
        if not is_seen_after:
            handles.observe(a)
        with _perhaps_deeper(draft, handles):
            if source := choices.pick((b, b, None, f"{a}.narrow(0, 1, 2)")):
                draft.assign(a, source)
            else:
                draft.swap(a, b)
            draft.mark_mistake()
    if is_seen_after:
        handles.observe(a)


def _range(draft: Draft, handles: Handles) -> None:
    variable = draft.variable(RANGE, handles.axis.text, "auto")
    with _any_scope(draft, handles), _perhaps_deeper(draft, handles):
        draft.assign(variable, f"hl::slice(0, {handles.axis.block + 1})")
        draft.mark_mistake()
    handles.observe(variable)


def _value(draft: Draft, handles: Handles) -> None:
    dtype, misfit = draft.choices.pick(MISFITS)
    variable = draft.variable(VALUE, f"{handles.axis.text}.index().to(hl::{dtype})")
    with _any_scope(draft, handles), _perhaps_deeper(draft, handles):
        draft.assign(variable, misfit.format(variable))
        draft.mark_mistake()
    handles.observe(variable)


def _operation(draft: Draft, handles: Handles) -> None:
    expression = draft.choices.pick(OPERATIONS).format(f"{handles.axis.text}.index()")
    variable = draft.variable(VALUE, expression)
    draft.mark_mistake()
    handles.observe(variable)


def _any_scope(draft: Draft, handles: Handles) -> AbstractContextManager[None]:
    return handles.scope(draft.choices.pick(("when", "for", "while")))


def _perhaps_deeper(draft: Draft, handles: Handles) -> AbstractContextManager[None]:
    return _any_scope(draft, handles) if draft.choices.chance(0.4) else nullcontext()
