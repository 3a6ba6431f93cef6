"""Which hosts and addresses a run may reach. Every connection ends at the loopback mock."""

import pytest

from adapters.egress.dialer import MAX_REFUSED_HOSTS, Dialer, RefusedHostError
from adapters.egress.hosts import Destination, PrivateHosts
from adapters.sandbox.jobs import Containment
from bot.domain.runs import ANY_PUBLIC_HOST
from tests.adapters.egress.support import PUBLIC

NOT_PUBLIC = [
    *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.7.7"),
    *("100.64.0.1", "192.0.0.8", "198.18.0.1", "224.0.1.1", "255.255.255.255"),
    *("::", "::1", "fe80::1%eth0", "fd00::1", "fec0::1", "ff0e::1", "::10.1.2.3"),
    *("::ffff:127.0.0.1", "64:ff9b::10.1.2.3", "64:ff9b:1::1", "2002:a01:203::1", "2001::1"),
]


async def reaches(dialer, authority):
    try:
        _, writer = await dialer.connect(Destination.parse(authority, 443))
    except RefusedHostError:
        return False
    writer.close()
    return True


@pytest.mark.parametrize(
    ("entry", "allowed", "refused"),
    [
        ("Pkg.test", ["pkg.test", "PKG.test.:80"], ["pkg.test:22", "a.pkg.test", "pkg.test.evil"]),
        ("*.pkg.test", ["a.pkg.test", "a.b.pkg.test"], ["pkg.test", "evilpkg.test"]),
        ("pkg.test:8443", ["pkg.test:8443"], ["pkg.test:443"]),
        (ANY_PUBLIC_HOST, ["any.test", "any.test:80"], ["any.test:25"]),
        ("https://pkg.test/", [], ["pkg.test"]),
    ],
)
async def test_an_entry_allows_what_it_names_and_nothing_else_is_even_looked_up(
    internet, entry, allowed, refused
):
    dialer = internet.dialer(entry)
    assert not any([await reaches(dialer, each) for each in refused])
    assert internet.looked_up == internet.dialled == []
    assert all([await reaches(dialer, each) for each in allowed])


async def test_no_address_but_a_public_one_is_dialled_whether_named_or_resolved(internet):
    dialer = internet.dialer(ANY_PUBLIC_HOST)
    for address in NOT_PUBLIC:
        internet.names["innocent.test"] = [address]
        assert not await reaches(dialer, "innocent.test"), address
        literal = f"[{address.partition('%')[0]}]" if ":" in address else address
        assert not await reaches(dialer, literal), address
    assert internet.dialled == []


async def test_only_the_checked_addresses_are_dialled_and_each_connection_is_checked(internet):
    dialer = internet.dialer("pkg.test")
    over_nat64 = "64:ff9b::5db8:d822"
    internet.names["pkg.test"] = ["10.1.2.3", over_nat64, PUBLIC]
    internet.down = {over_nat64}
    assert await reaches(dialer, "pkg.test")

    internet.names["pkg.test"] = ["10.1.2.3"]
    assert not await reaches(dialer, "pkg.test")
    assert internet.dialled == [(over_nat64, 443), (PUBLIC, 443)]


async def test_the_hosts_own_public_address_is_refused(internet):
    async def from_that_same_address(address, port):
        reader, writer = await internet.connect(address, port)
        writer.get_extra_info = lambda _: (address, 50_000)
        return reader, writer

    dialer = Dialer(["self.test"], PrivateHosts([]), internet.resolve, from_that_same_address)
    assert not await reaches(dialer, "self.test")


@pytest.mark.parametrize("listed", ["mirror.corp", "*.corp", "10.1.0.0/16", "10.1.2.3:443"])
async def test_the_operator_opens_a_private_host_but_the_run_must_still_be_allowed_it(
    internet, listed
):
    internet.names = {"mirror.corp": ["10.1.2.3"], "vault.other": ["10.2.0.1"]}
    anywhere = internet.dialer(ANY_PUBLIC_HOST, private=[listed])
    assert await reaches(anywhere, "mirror.corp")
    assert not await reaches(anywhere, "mirror.corp:22")
    assert not await reaches(anywhere, "vault.other")
    assert not await reaches(internet.dialer("pkg.test", private=[listed]), "mirror.corp")


async def test_a_port_that_the_operator_names_is_open_to_setup_and_is_the_only_one(internet):
    internet.names = {"mirror.corp": ["10.1.2.3"]}
    dialer = internet.dialer(ANY_PUBLIC_HOST, "mirror.corp:22", private=["mirror.corp:8081"])
    assert await reaches(dialer, "mirror.corp:8081")
    assert not await reaches(dialer, "mirror.corp:22")


@pytest.mark.parametrize("entry", ["*", "", "http://mirror.corp", "10.1.2.3/16", "mirror.corp:0"])
def test_a_bad_private_host_is_named(entry):
    with pytest.raises(ValueError, match="JOBCARD_PRIVATE_HOSTS"):
        Containment(private_hosts=[entry])


async def test_what_was_reached_can_be_allowed_again_and_what_was_refused_is_bounded(internet):
    wanted = ["A.test:80", "a.test", "b.test:8443", "[2600:0::1]"]
    first = internet.dialer(ANY_PUBLIC_HOST, "b.test:8443")
    for each in [*wanted, *(f"host{n}.test:25" for n in range(100))]:
        await reaches(first, each)
    assert first.reached == ["a.test", "b.test:8443", "[2600::1]"]
    assert first.refused == [f"host{n}.test:25" for n in range(MAX_REFUSED_HOSTS)]

    again = internet.dialer(*first.reached)
    assert all([await reaches(again, each) for each in wanted])
