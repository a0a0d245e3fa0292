//! A proxy on loopback, in front of servers that echo what they get.

use super::*;
use crate::run::sim::tests::profile;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream, UdpSocket};
use std::thread;
use std::time::{Duration, Instant};

fn proxy_to(target: SocketAddr, keys: &str, idle: Span) -> Proxy {
    Proxy::start(Route::parse("0", &target.to_string()).unwrap(), profile(keys), idle).unwrap()
}

fn socket() -> UdpSocket {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
    socket
}

fn udp_echo() -> SocketAddr {
    let server = socket();
    let address = server.local_addr().unwrap();
    thread::spawn(move || {
        let mut buffer = [0; 2_048];
        while let Ok((length, client)) = server.recv_from(&mut buffer) {
            server.send_to(&buffer[..length], client).unwrap();
        }
    });
    address
}

/// Sends a datagram through the proxy, and returns how long its echo took.
fn round_trip(client: &UdpSocket, proxy: &Proxy, datagram: &[u8]) -> Duration {
    let began = Instant::now();
    client.send_to(datagram, proxy.route.listen).unwrap();
    let mut echo = [0; 2_048];
    let length = client.recv(&mut echo).unwrap();
    assert_eq!(&echo[..length], datagram);
    began.elapsed()
}

#[track_caller]
fn wait_for(proxy: &Proxy, is_so: impl Fn(&ProxyFigures) -> bool) -> ProxyFigures {
    let began = Instant::now();
    while !is_so(&proxy.figures()) {
        assert!(began.elapsed() < Duration::from_secs(20), "{:#?}", proxy.figures());
        thread::sleep(Duration::from_millis(10));
    }
    proxy.figures()
}

#[test]
fn each_direction_has_its_own_delay_and_a_change_acts_at_once() {
    let proxy = proxy_to(udp_echo(), "link.up.delay=300ms \n link.mtu=100", DEFAULT_IDLE);
    let client = socket();
    client.send_to(&[1; 73], proxy.route.listen).unwrap();
    assert!(round_trip(&client, &proxy, &[2; 72]) >= Duration::from_millis(300));
    proxy.change(toml::from_str("delay = '0s'").unwrap());
    round_trip(&client, &proxy, b"");
    let figures =
        wait_for(&proxy, |figures| figures.flows[0].up.delay_ms.is_some_and(|delays| delays.count == 2));
    let FlowFigures { client: address, up, down, .. } = figures.flows[0];
    assert_eq!(address, client.local_addr().unwrap());
    assert_eq!((up.packets, up.bytes, up.lost, up.too_large, down.packets), (3, 145, 1, 1, 2));
    let (up, down) = (up.delay_ms.unwrap(), down.delay_ms.unwrap());
    assert!(up.max >= 300.0 && up.min < 300.0 && down.min < 300.0, "{up:?} {down:?}");
}

#[test]
fn clients_take_the_links_of_the_joiners_in_turn_and_an_outage_applies() {
    let keys = "peer=[{}, {}, {}] \n event=[{ kind='outage', peer='c' }]";
    let proxy = proxy_to(udp_echo(), keys, DEFAULT_IDLE);
    let clients = [socket(), socket(), socket()];
    round_trip(&clients[0], &proxy, b"b");
    clients[1].send_to(b"c", proxy.route.listen).unwrap();
    wait_for(&proxy, |figures| figures.flows.len() == 2);
    round_trip(&clients[2], &proxy, b"b again");
    assert!(proxy.figures().flows.iter().map(|flow| flow.up.lost).eq([0, 1, 0]));
}

#[test]
fn only_the_target_can_answer_a_client() {
    let (target, client, stranger) = (socket(), socket(), socket());
    let proxy = proxy_to(target.local_addr().unwrap(), "", DEFAULT_IDLE);
    client.send_to(b"hello", proxy.route.listen).unwrap();
    let (_, proxys_socket) = target.recv_from(&mut [0; 16]).unwrap();
    stranger.send_to(b"forged", proxys_socket).unwrap();
    target.send_to(b"real", proxys_socket).unwrap();
    assert_eq!(client.recv(&mut [0; 16]).unwrap(), 4);
}

#[test]
fn an_idle_client_is_forgotten_and_can_come_back() {
    let proxy = proxy_to(udp_echo(), "link.delay=300ms", Span::millis(100));
    let client = socket();
    round_trip(&client, &proxy, b"a flow with a datagram under way is not idle");
    wait_for(&proxy, |figures| !figures.flows[0].open);
    client.send_to(b"again", proxy.route.listen).unwrap();
    wait_for(&proxy, |figures| figures.flows.len() == 2);
}

#[test]
fn the_number_of_flows_is_limited() {
    let flows = Flows::new(profile(""));
    let address = "127.0.0.1:9".parse().unwrap();
    let open: Vec<_> = (0..MAX_FLOWS + 3).filter_map(|_| flows.open(address, flows::Carrier::Udp)).collect();
    assert_eq!(open.len(), MAX_FLOWS);
    flows.close(&open[0]);
    assert!(flows.open(address, flows::Carrier::Udp).is_some());
    for _ in 0..1_100 {
        flows.close(&flows.open(address, flows::Carrier::Tcp).unwrap());
    }
    let figures = flows.figures(Route { listen: address, target: address }, Span::ZERO);
    assert_eq!((figures.mishaps.turned_away, figures.mishaps.unlisted_flows), (3, 101));
    assert_eq!(figures.flows.len(), MAX_FLOWS + 1_000);
}

#[test]
fn a_flood_into_a_long_delay_overflows_and_is_counted() {
    let proxy = proxy_to(udp_echo(), "link.delay=60s", DEFAULT_IDLE);
    let client = socket();
    let figures = wait_for(&proxy, |figures| {
        for _ in 0..40 {
            client.send_to(&[0; 8_000], proxy.route.listen).unwrap();
        }
        figures.flows.first().is_some_and(|flow| flow.up.overflowed > 0)
    });
    let up = figures.flows[0].up;
    assert!((1_000..1_050).contains(&(up.packets - up.lost)), "{up:?}");
    let address = proxy.route.listen;
    drop(proxy);
    UdpSocket::bind(address).expect("the port is free although datagrams were waiting");
}

#[test]
fn tcp_arrives_whole_and_in_order_over_a_lossy_link_and_its_end_is_passed_on() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let keys = "link={ delay='2ms', jitter='2ms', loss='2%', duplicates='5%', mtu=500 }";
    let proxy = proxy_to(server.local_addr().unwrap(), keys, DEFAULT_IDLE);
    thread::spawn(move || {
        let (mut stream, _) = server.accept().unwrap();
        let mut all = Vec::new();
        stream.read_to_end(&mut all).unwrap();
        stream.write_all(&all).unwrap();
    });
    let sent: Vec<u8> = (0..100_000_u32).flat_map(u32::to_le_bytes).collect();
    let mut client = TcpStream::connect(proxy.route.listen).unwrap();
    client.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    client.write_all(&sent).unwrap();
    client.shutdown(Shutdown::Write).unwrap();
    let mut echo = Vec::new();
    client.read_to_end(&mut echo).unwrap();
    assert!(echo == sent);
    let flow = wait_for(&proxy, |figures| !figures.flows[0].open).flows.remove(0);
    assert_eq!((flow.up.bytes, flow.up.lost, flow.down.bytes), (400_000, 0, 400_000));
    assert!(flow.up.delay_ms.unwrap().min >= 2.0);
}

#[test]
fn a_target_that_is_not_there_closes_the_connection_and_is_counted() {
    // The port stays reserved, and nothing listens on it.
    let reserved = socket2::Socket::new(socket2::Domain::IPV4, socket2::Type::STREAM, None).unwrap();
    reserved.bind(&"127.0.0.1:0".parse::<SocketAddr>().unwrap().into()).unwrap();
    let proxy = proxy_to(reserved.local_addr().unwrap().as_socket().unwrap(), "", DEFAULT_IDLE);
    let mut client = TcpStream::connect(proxy.route.listen).unwrap();
    assert_eq!(client.read(&mut [0; 1]).unwrap_or(0), 0);
    wait_for(&proxy, |figures| figures.mishaps.target_refusals == 1);
}

#[test]
fn addresses_that_make_no_sense_are_refused() {
    assert_eq!(Route::parse("7001", ":7000").unwrap().listen.to_string(), "127.0.0.1:7001");
    assert_eq!(Route::parse("[::1]:0", "[::1]:9").unwrap().target.to_string(), "[::1]:9");
    for (listen, target, problem) in [
        ("7000", "7000", "forward to itself"),
        ("0.0.0.0:7000", "127.0.0.2:7000", "forward to itself"),
        ("7001", "0", "no usable port"),
        ("7001", "70000", "no usable port"),
        ("127.0.0.1", "7000", "no usable port"),
        ("7001", "::1", "no usable port"),
        ("7001", "0.0.0.0:7000", "not one machine"),
        ("7001", "224.0.0.1:7000", "not one machine"),
        ("7001", "255.255.255.255:7000", "not one machine"),
    ] {
        let error = Route::parse(listen, target).unwrap_err().to_string();
        assert!(error.contains(problem), "{listen} to {target}: {error}");
    }
}
