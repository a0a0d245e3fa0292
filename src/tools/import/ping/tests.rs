//! Tests of the readers of ping and fping.

use crate::tools::import::tests::{log, probes, try_read};

const BANNER: &str = "PING h (192.0.2.1) 56(84) bytes of data.\n";

/// Writes replies from `host` with the given sequence numbers, each of which took 10 ms more than its number.
fn replies(host: &str, numbers: impl IntoIterator<Item = u32>) -> String {
    let reply =
        |number: u32| format!("64 bytes from {host}: icmp_seq={number} ttl=9 time={} ms\n", number + 10);
    numbers.into_iter().map(reply).collect()
}

#[test]
fn the_translations_of_iputils_read_alike_behind_any_prefix() {
    // A reply, a line about a lost probe, the remark on a damaged reply, and the totals, with # for a probe's number.
    let languages = [
        (
            "64 bajtů od 192.0.2.1: pořadí=# TTL=9 čas=12,5 ms",
            "Od 192.0.2.9 pořadí=# Čas vypršel",
            "(CHYBNÝ SOUČET!)",
            "6 paketů odesláno, 2 přijato, +1 chyb, 66,6667% ztráta, čas 1000 ms",
        ),
        (
            "64 バイト応答 送信元 192.0.2.1: icmp_seq=# ttl=9 時間=12.5ミリ秒",
            "icmp_seq=# が未応答です",
            "(異常!)",
            "送信パケット数 6, 受信パケット数 2, パケット損失 66.6667%, 時間 1000ミリ秒",
        ),
        (
            "64 ბაიტი 192.0.2.1-დან: icmp_seq =# ttl =9 დრო=12.5 მწმ",
            "პასუხის გარეშე. icmp_sql=#",
            "(ცუდი!)",
            "გადაცემულია 6 პაკეტი, მიღებულია 2, 66.6667% პაკეტი, დრო 1000მწმ",
        ),
        (
            "64 bayt, 192.0.2.1'den: icmp_seq=# ttl=9 zaman=12.5 ms",
            "icmp_seq=# için cevap yok",
            "(YANLIŞ!)",
            "6 paket iletildi, 2 alındı, %66.6667 paket kaybı, zaman 1000ms",
        ),
        (
            "64 octets de 192.0.2.1\u{a0}: icmp_seq=# ttl=9 temps=12.5\u{a0}ms",
            "aucune réponse pour icmp_seq=#",
            "(MAUVAISE\u{a0}!)",
            "6 paquets transmis, 2 reçus, 66,6667\u{a0}% perdus, temps 1000 ms",
        ),
        (
            "64 字节，来自 192.0.2.1: icmp_seq=# ttl=9 时间=12.5 毫秒",
            "icmp_seq=# 未响应",
            "(错误)",
            "已发送 6 个包， 已接收 2 个包, 66.6667% 包丢失, 耗时 1000 毫秒",
        ),
    ];
    for (reply, lost, damaged, totals) in languages {
        for prefix in ["", "Tue May  6 10:00:00 UTC 2031: ", "[pc 7] ", "May 6 10:00:00 box ping[12]: "] {
            let lines = [
                BANNER.trim(),
                &reply.replace('#', "2"),
                &lost.replace('#', "3"),
                &format!("{} {damaged}", reply.replace('#', "4")),
                &reply.replace('#', "5"),
                "",
                totals,
            ];
            let text = lines.map(|line| format!("{prefix}{line}\n")).concat();
            assert_eq!(probes(&text), [-1.0, 12.5, -1.0, -1.0, 12.5, -1.0], "{text}");
            assert_eq!(log(&text).duration_ms, Some(1_200.0), "{text}");
        }
    }
}

#[test]
fn windows_ping_reads_behind_time_stamps_with_and_without_its_totals() {
    let lines = [
        "Pinging 192.0.2.1 with 32 bytes of data:",
        "Request timed out.",
        "Reply from 192.0.2.1: bytes=32 time=14ms TTL=5",
        "",
        "Statistiche Ping per 192.0.2.1:",
        "Pacchetti: Trasmessi = 2, Ricevuti = 1,",
        "Persi = 1 (50% persi),",
    ];
    for prefix in ["5/6/2031 3:04:05 PM - ", "06.05.2031  9:05:01,23 ", "[2031-05-06T10:00:00+02:00] "] {
        let stamped = lines.map(|line| format!("{prefix}{line}\r\n"));
        assert_eq!([probes(stamped.concat()), probes(stamped[..4].concat())], [[-1.0, 14.0]; 2], "{prefix}");
    }
}

#[test]
fn a_remark_on_a_reply_is_a_loss_only_if_ping_did_not_count_the_reply() {
    let marked = format!("{BANNER}{}", replies("192.0.2.1", [1, 2]).replace("12 ms", "12 ms (ETWAS!)"));
    assert_eq!(probes(&marked), [11.0, -1.0]);
    assert_eq!(probes(format!("{marked}2 packets transmitted, 2 received, 0% packet loss\n")), [11.0, 12.0]);
    assert_eq!(
        probes(marked.replace("from 192.0.2.1", "from 192.0.2.8")),
        [11.0, 12.0],
        "from another address"
    );
}

#[test]
fn where_lines_are_cut_out_the_loss_is_pings_own() {
    let totals = "100 packets transmitted, 90 received, 10% packet loss, time 99000ms\n";
    let cut = log(&format!("{BANNER}{}...\n{}{totals}", replies("h", 1..=5), replies("h", 97..=100)));
    assert_eq!((cut.sent, cut.loss_share, cut.round_trip_ms.unwrap().count), (Some(100), Some(0.1), 9));
    assert!(cut.warnings[0].contains("ping counted 90 replies and only 9 are here"));
    let whole =
        format!("{BANNER}{}2 packets transmitted, 2 received, 0% packet loss\n", replies("h", [1, 2]));
    assert!(log(&format!("{whole}rtt min/avg/max/mdev = 11.0/11.5/12.0/0.5 ms")).warnings.is_empty());
    assert!(
        log(&format!("{whole}rtt min/avg/max/mdev = 11.0/11.5/90.0/0.5 ms")).warnings[0].contains("is 90 ms")
    );
}

#[test]
fn calls_without_opening_lines_and_calls_at_once_are_kept_apart() {
    let repeated = log(&replies("192.0.2.1", [1, 2, 3, 4, 1, 2, 1, 1]));
    assert_eq!((repeated.sent, repeated.duplicates), (Some(8), Some(0)));
    let at_once: String =
        (1..=3).map(|n| replies("192.0.2.1", [n]) + &replies("192.0.2.10", [n * 2])).collect();
    for text in [format!("{BANNER}PING g (192.0.2.10) 56(84) bytes of data.\n{at_once}"), at_once] {
        let of = |host: &str| {
            try_read(text.as_bytes(), Some(host)).map(|log| log.unwrap().round_trip_ms.unwrap().max)
        };
        assert_eq!([of("192.0.2.1"), of("192.0.2.10")], [Ok(13.0), Ok(16.0)]);
        assert!(
            of("192.0.2").unwrap_err().contains("one of these hosts")
                && log(&text).warnings[0].contains("of 2 hosts")
        );
    }
}

#[test]
fn fping_reads_from_its_lines_its_list_or_its_json() {
    let lines = "[1700000000.0] gw   : [0], timed out (NaN avg, 100% loss)
[1700000000.1] gw   : [1], 64 bytes, 21.0 ms (21.0 avg, 50% loss)
[1700000000.1] gw   : duplicate for [1], 64 bytes, 40.0 ms
[1700000000.2] gw   : [2], 64 bytes, 25.0 ms (23.0 avg, 33% loss)
";
    let json = r#"{"timeout": {"host": "gw", "seq": 0}}
{"resp": {"host": "gw", "seq": 1, "size": 64, "rtt": 21.0}}
{"resp": {"host": "gw", "seq": 2, "size": 64, "rtt": 25.0}}
{"summary": {"host": "gw", "xmt": 3, "rcv": 2, "loss": 33}}"#;
    let list = "gw   : - 21.0 25.0\nfar : - -\n";
    for text in [
        lines,
        list,
        &format!("{lines}\n{list}"),
        json,
        r#"{"vSum": {"host": "gw", "values": [null, 21, 25]}}"#,
    ] {
        assert_eq!(probes(text), [-1.0, 21.0, 25.0], "{text}");
    }
    assert_eq!((log(lines).duplicates, log(&lines.repeat(2)).sent), (Some(1), Some(6)));
    assert!(
        try_read(b"gw : xmt/rcv/%loss = 3/2/33%, min/avg/max = 1/2/3\n", None).unwrap_err().contains("-C")
    );
}

#[test]
fn the_json_of_iputils_reads_also_when_jq_has_indented_it() {
    let objects = [
        serde_json::json!({ "bytes": 64, "host": "192.0.2.1", "seq": 1, "ttl": 9, "time": "0.5" }),
        serde_json::json!({ "bytes": 64, "host": "192.0.2.1", "seq": 3, "ttl": 9, "time": "12.5" }),
        serde_json::json!({ "host": "h", "transmitted": 4, "received": 2, "time": 3000, "rtt": { "max": "12.5" } }),
    ];
    let compact = objects.each_ref().map(|object| format!("{object}\n")).concat();
    for text in
        [compact.replace("}}", "}, \"pipe\": 2, }"), objects.map(|object| format!("{object:#}\n")).concat()]
    {
        assert_eq!(probes(&text), [0.5, -1.0, 12.5, -1.0], "{text}");
        assert_eq!((log(&text).host.as_deref(), log(&text).duration_ms), (Some("h"), Some(4_000.0)));
    }
    assert_eq!(log(&compact.repeat(2)).sent, Some(8));
}
