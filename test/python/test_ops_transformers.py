"""Models of transformers that are switched to tilec's ops. All have the example's sizes."""

import copy
import runpy

import pytest
import tilec
import transformers
from tilec.ops import _custom_op, _kernels
from tilec.ops import transformers as switch


@pytest.fixture
def example(torch):
    torch.manual_seed(0)
    return runpy.run_path(f"{tilec.PREFIX}/share/tilec/kernels/examples/qwen3_next.py")


def small(example, family):
    sizes = example["SIZES"] | {"num_hidden_layers": 2, "intermediate_size": 64}
    sizes |= {"layer_types": ["linear_attention", "full_attention"], "num_key_value_heads": 4}
    sizes |= {"linear_key_head_dim": 128, "linear_value_head_dim": 128}
    sizes |= {"pad_token_id": 0, "eos_token_id": None}
    kind = getattr(transformers, f"{family}ForCausalLM")
    return example["with_long_memory"](kind(kind.config_class(**sizes)))


def test_the_example_passes(example, capsys):
    example["main"]()
    assert capsys.readouterr().out.endswith("ok\n")


def test_the_example_notices_a_lost_state(example, monkeypatch):
    def forgetful(q, k, v, g, beta, initial_state, **_):
        return tilec.ops.fused_recurrent_gated_delta_rule(
            q, k, v, g, None, None, beta, None, 0 * initial_state, True, True
        )

    monkeypatch.setitem(switch._REPLACEMENTS, "torch_recurrent_gated_delta_rule", forgetful)
    example["PHASES"].update({"prefill": [9], "more prefill": [2], "decode": [1]})
    with pytest.raises(SystemExit, match=r"the logits differ in: decode$"):
        example["main"]()


@pytest.mark.parametrize("family", ["Qwen3_5", "OlmoHybrid"])
def test_generate_with_padding_and_a_cache(example, torch, device, family, monkeypatch):
    model = small(example, family).to(device)
    prompts = torch.randint(1, 512, (2, 70), device=device)
    prompts[1, :50] = 0

    def generate(model, tokens=None):
        """With `tokens` it is made to choose those, so that all models see the same."""
        forced = tokens is not None and (lambda row, so_far: [int(tokens[row, len(so_far)])])
        output = model.generate(
            prompts,
            attention_mask=prompts > 0,
            max_new_tokens=6,
            prefix_allowed_tokens_fn=forced or None,
            output_logits=True,
            return_dict_in_generate=True,
        )
        return output.sequences, torch.stack(output.logits).double()

    warmed, used, steps = set(), set(), _custom_op.Plan.steps
    monkeypatch.setattr(_kernels, "prepare", lambda op, arch, settings, _: warmed.add(settings))
    switch.warm_up(model, arch="sm_90a")

    def watched(plan, results):
        used.update((x.op, _kernels.settings_for(x, "sm_90a")) for x in plan.requests)
        return steps(plan, results)

    monkeypatch.setattr(_custom_op.Plan, "steps", watched)
    _custom_op.forget_plans()
    other = copy.deepcopy(model)
    tokens, ours = generate(switch.patch(model))
    assert len({op for op, _ in used}) == 5
    assert {settings for _, settings in used} <= warmed

    used.clear()
    _custom_op.forget_plans()
    _, stock = generate(other, tokens)
    assert torch.equal(generate(switch.unpatch(model), tokens)[1], stock)
    assert not used
    _, exact = generate(other.float(), tokens)
    errors = [float((x - exact).norm() / exact.norm()) for x in (ours, stock)]
    print(
        f"{family} on {device}: the error is {errors[0]:.3%}, and the stock model's {errors[1]:.3%}"
    )
    assert errors[0] <= example["ALLOWANCE"] * errors[1]


def test_the_example_of_training_passes(device, capsys):
    training = runpy.run_path(f"{tilec.PREFIX}/share/tilec/kernels/examples/train_qwen3_5.py")
    training["main"](["--device", device, *(["--steps=2", "--tokens=70"] * (device == "cpu"))])
    assert capsys.readouterr().out.endswith("ok\n")


def test_models_that_cannot_be_switched(torch):
    with pytest.raises(tilec.Error, match="'model' is a Linear, with no Gated DeltaNet layer"):
        switch.patch(torch.nn.Linear(1, 1))
    with pytest.raises(tilec.Error, match="OtherGatedDeltaNet does not call causal_conv1d_fn, "):
        switch.patch(type("OtherGatedDeltaNet", (torch.nn.Linear,), {})(1, 1))
