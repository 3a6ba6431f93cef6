import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters.prices import PriceList
from bot.domain.budget import Account, Amount, Cap, Quote, affordable_output
from bot.domain.usage import Call, Usage

sizes = st.integers(0, 10**7)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(sizes, sizes, st.floats(0, 200), st.lists(st.tuples(*[sizes] * 4), min_size=1, max_size=3))
def test_no_grant_can_take_an_account_past_its_cap(size, input_cost, rate, numbers):
    call, quote = Call("openai", "any", size, 64_000), Quote(input_cost, rate)
    balances = [(Account("work", "", Cap(a, b)), Amount(c, d)) for a, b, c, d in numbers]
    output, _ = affordable_output(call, quote, balances)
    most = quote.at_most(call, output)

    for account, spent in balances if output else ():
        assert spent.micro_usd + most.micro_usd <= account.cap.micro_usd
        assert spent.tokens + most.tokens <= account.cap.tokens


def test_a_price_comes_from_the_operator_or_the_list_and_is_otherwise_unknown():
    prices = PriceList("House=$1/10, other = 0.5 / 2")
    usage = Usage(1_000, 100, cache_read_tokens=1_000)

    assert prices.cost(Call("openai", "house", 0, 0), usage) == 3_000
    # $3 a million in, $15 out, and a tenth for what is cached.
    assert prices.cost(Call("anthropic", "claude-sonnet-4-5", 0, 0), usage) == 4_800
    assert prices.cost(Call("openai", "home-made", 0, 0), usage) is None


@pytest.mark.parametrize("stated", ["house", "house=1", "house=0/0", "house=-1/2"])
def test_a_price_that_is_mistyped_or_free_is_refused(stated):
    with pytest.raises(ValueError, match="JOBCARD_MODEL_PRICES"):
        PriceList(stated)
