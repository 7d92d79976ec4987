"""The hub's own sums against genai-prices' calculation."""

import random
from datetime import UTC, datetime

import pytest
from genai_prices import Usage, calc_price
from genai_prices.data_snapshot import get_snapshot

from agent_hub.daemon.usage.tariff import ServedModel, Tokens, rates_for
from agent_hub.watchers.usage.price_child import find_model, tariff_of

MAKERS = ("anthropic", "openai", "google", "deepseek", "x-ai", "moonshotai")


def test_every_model_of_the_main_makers_costs_what_the_library_says():
    rng, compared = random.Random(1), 0
    for provider in (each for each in get_snapshot().providers if each.id in MAKERS):
        for model in provider.models:
            tier = rng.choice(["", "", "fast", "priority", "flex"])
            if (tariff := tariff_of(ServedModel(model.id, provider.id, tier))) is None:
                continue
            assert all(step.from_time % 900 == 0 for step in tariff), "sums are by the quarter hour"
            edges = [size + by for _, _, size, _ in tariff if size for by in (-1, 0)]
            for prompt in {9000, *edges}:
                for at in {rng.randrange(1_700_000_000, 1_830_000_000), tariff[-1].from_date}:
                    used = Tokens(1, prompt, 700, 5000, 3000, 1000, 2)
                    listed = calc_price(
                        Usage(
                            input_tokens=prompt,
                            output_tokens=700,
                            cache_read_tokens=5000,
                            cache_write_tokens=3000,
                            cache_write_1h_tokens=1000,
                            web_searches=2,
                        ),
                        model.id,
                        provider_id=provider.id,
                        genai_request_timestamp=datetime.fromtimestamp(at, UTC),
                        price_context={"speed": tier, "service_tier": tier},
                    )
                    ours = rates_for(tariff, at, prompt).cost(used)
                    assert ours == pytest.approx(float(listed.total_price)), (model.id, at, prompt)
                    compared += 1
    assert compared > 300


@pytest.mark.parametrize(
    ("served", "found"),
    [
        (ServedModel("Claude-Sonnet-4-5-20250929"), "claude-sonnet-4-5"),
        (ServedModel("claude-sonnet-4-6[1m]"), "claude-sonnet-4-6"),
        (ServedModel("anthropic/claude-sonnet-4.5", "our-gateway"), "claude-sonnet-4-5"),
        (ServedModel("us.anthropic.claude-sonnet-4-5-20250929-v1:0"), "claude-sonnet-4-5"),
        (ServedModel("gpt-5.5", "openai-codex"), "gpt-5.5"),
    ],
)
def test_a_model_is_found_as_agents_spell_it(served, found):
    assert found in find_model(served).id


def test_an_unknown_model_has_no_tariff():
    assert tariff_of(ServedModel("mock-model", "mock")) is None
