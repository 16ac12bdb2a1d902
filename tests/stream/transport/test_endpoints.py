import socket

import pytest

from aeromon.stream.errors import InputError
from aeromon.stream.transport import sockets
from aeromon.stream.transport.endpoints import Endpoint, free_endpoints


@pytest.mark.parametrize(
    "text", ["tcp://127.0.0.1:5750", "tcp://127.1.2.3:1", "tcp://[::1]:5750", "ipc:///a/b"]
)
def test_loopback_and_ipc_endpoints_are_accepted(text):
    assert str(Endpoint.parse(text)) == text


def test_localhost_needs_no_name_lookup():
    assert str(Endpoint.parse("tcp://localhost:9")) == "tcp://127.0.0.1:9"


@pytest.mark.parametrize("host", ["*", "0.0.0.0", "[::]", "192.0.2.1"])
def test_any_other_address_needs_keys(host):
    with pytest.raises(InputError, match=r"only loopback.*--keys"):
        Endpoint.parse(f"tcp://{host}:5750").require_local("--keys")


@pytest.mark.parametrize("host", ["eth0", "127.0.0.1.invalid"])
def test_a_name_is_not_taken_for_an_address(host):
    with pytest.raises(InputError, match="IP address"):
        Endpoint.parse(f"tcp://{host}:5750")


def test_a_socket_bound_to_every_address_is_reached_on_loopback():
    assert str(Endpoint.parse("tcp://*:9").nearby) == "tcp://127.0.0.1:9"


@pytest.mark.parametrize(
    "text", ["", "5750", "tcp://127.0.0.1", "tcp://127.0.0.1:0", "tcp://::1:70000", "ipc://"]
)
def test_what_is_no_endpoint_is_refused(text):
    with pytest.raises(InputError, match="not an endpoint"):
        Endpoint.parse(text)


@pytest.mark.parametrize("transport", ["tcp", "ipc"])
def test_an_endpoint_is_refused_while_it_is_bound_and_free_afterwards(transport, tmp_path):
    endpoint = free_endpoints(1)[0] if transport == "tcp" else Endpoint(path=tmp_path / "s")
    with sockets.listener(endpoint), pytest.raises(InputError, match="in use"), sockets.listener(endpoint):
        pass
    endpoint.require_free()


def test_the_socket_of_a_dead_process_is_taken_over_but_a_file_is_not(tmp_path):
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(str(tmp_path / "s"))
    with sockets.listener(Endpoint(path=tmp_path / "s")):
        pass
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(InputError, match="exists"), sockets.listener(Endpoint(path=tmp_path / "notes")):
        pass
    assert (tmp_path / "notes").read_text() == "mine"
