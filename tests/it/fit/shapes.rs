//! Files whose headings and labels are unknown, so that only their shape tells what they hold.

use super::tables::{assert_reads, delay, fit};

#[test]
fn a_column_that_may_hold_counts_is_refused_until_it_is_named() {
    let listed = [(1.0, 9000), (10.0, 900), (100.0, 90), (1000.0, 10)];
    let listed = listed.map(|(millis, count)| vec![millis; count]).concat();
    for (text, name) in [
        ("ms,hits\n1,9000\n10,900\n100,90\n1000,10", "hits"),
        ("n,ms\n10,1000\n90,100\n900,10\n9000,1", "n"),
        ("ms,seen\n10,900\n1000,10\n1,9000\n100,90", "seen"),
        ("ms,x,kb\n1,9000,5\n10,900,7\n100,90,2\n1000,10,4", "x"),
        (
            "op,ms,x\na,1,4000\na,10,900\na,100,90\nb,1,5000\nb,1000,10",
            "x",
        ),
    ] {
        let flag = format!("--count {name}");
        fit(text, "--column ms")
            .exits(2)
            .says(&["how many requests", &flag]);
        assert_reads(text, &format!("--column ms {flag}"), &listed);
    }
    let sizes = "ms,bytes\n1,9000\n10,900";
    assert_reads(sizes, "--column ms --count none", &[1.0, 10.0]);
    fit(sizes, "--column ms --count ms")
        .exits(2)
        .says(&["cannot hold both"]);
    fit("ms,share\n1,90\n10,9.5\n100,0.5", "--column ms")
        .exits(2)
        .says(&["`share`"]);
}

#[test]
fn other_numbers_in_a_log_are_no_counts() {
    for text in [
        "id,ms\n7,10\n8,20\n9,40",
        "at,ms\n1700000000,10\n1700000007,20\n1700000009,40",
        "offset,ms\n3,20\n8,10\n15,40",
        "threads,ms\n4,10\n4,20\n4,40",
        "wait_ms,ms\n50,10\n90,20\n99,40",
    ] {
        assert_reads(text, "--column ms", &[10.0, 20.0, 40.0]);
    }
    let repeated = "bytes,ms\n900,10\n70,20\n512,10";
    assert_reads(repeated, "--column ms", &[10.0, 10.0, 20.0]);
}

#[test]
fn percentiles_are_known_by_their_ranks() {
    for (text, flags) in [
        ("pct,ms\n50,10\n90,20\n99,100\n100,1000", "--column ms"),
        ("ms,q\n1000,1\n100,0.99\n20,0.9\n10,0.5", "--column ms"),
        ("50,10\n90,20\n99,100\n100,1000", "--column 2 --unit ms"),
        ("stat,ms\nTP50,10\nTP90,20\nTP99,100\nmax,1000", ""),
        ("TP50,TP90,TP99,Max\n10,20,100,1000", "--unit ms"),
        ("0.5,0.9,0.99,1\n10,20,100,1000", "--unit ms"),
        ("name;0,5;0,9;0,99;1\napi;10;20;100;1000", "--unit ms"),
        (
            "name,50,90,99,100\napi,10,20,100,1000",
            "--column 99 --unit ms",
        ),
    ] {
        let expected = "percentiles(p50 = 10ms, p90 = 20ms, p99 = 100ms, max = 1s)";
        assert_eq!(delay(text, flags), expected, "{text}");
    }
}

#[test]
fn a_percentile_over_time_is_no_list_of_requests() {
    for heading in ["TP99", "q0.95", "upper_90", "latency_999", "0.99"] {
        let text = format!("time,{heading}\n10:00,100\n10:01,120");
        fit(&text, "--unit ms").exits(2).says(&["sum up", heading]);
    }
    let two = "time,0.5,0.99\n10:00,10,100\n10:01,12,120";
    fit(two, "--column 3 --unit ms")
        .exits(2)
        .says(&["cannot be combined"]);
    assert_reads("host_50\n10\n20", "--unit ms --count none", &[10.0, 20.0]);
    assert_reads("host,ms\nweb99,10\nweb99,20", "", &[10.0, 20.0]);
}

#[test]
fn a_failure_in_any_column_leaves_a_request_out() {
    let jmeter = "timeStamp,elapsed,label,responseCode,success\n\
        1,100,a,200,true\n2,2,a,200,false\n3,2,a,500,false\n4,110,a,200,true";
    for (text, flags) in [
        ("result,ms\nok,100\nerror,2\nerror,2\nerror,2\nok,110", ""),
        ("ok,100ms\nTimeout,2ms\nok,110ms", ""),
        (
            "status,error,ms\n200,,100\n200,reset,2\n503,,2\n0,refused,2\n200,,110",
            "",
        ),
        (
            "status,error,ms\n200,,100\n200,reset,2\n200,,110",
            "--where status=200",
        ),
        (
            "status,body,ms\n200,OK,100\n200,failed,2\n201,Created,110",
            "",
        ),
        ("isError,ms\nfalse,100\ntrue,2\nfalse,110", ""),
        (jmeter, "--where responseCode=200"),
    ] {
        assert_reads(text, flags, &[100.0, 110.0]);
    }
    assert_reads(jmeter, "--where responseCode=500", &[2.0]);
    for (text, keep) in [
        (
            "grpc,ms\nOK,100\nUNAVAILABLE,2\nUNAVAILABLE,2\nOK,110",
            "grpc=OK",
        ),
        ("code,ms\n200,100\n503,2\n503,2\n200,110", "code=200"),
    ] {
        fit(text, "--column ms")
            .exits(2)
            .says(&["a success or a failure"]);
        assert_reads(
            text,
            &format!("--column ms --where {keep}"),
            &[100.0, 110.0],
        );
    }
}

#[test]
fn a_total_is_known_by_its_sum() {
    assert_reads(
        "op,ms\na,100\nb,110\nc,120\nAll,330",
        "",
        &[100.0, 110.0, 120.0],
    );
    for (text, line) in [
        ("op,ms\na,100\nb,110\nc,120\n,330", 5),
        ("op,ms\na,100\nb,110\nc,120\nSumme,330", 5),
        ("op,ms\nGesamt,330\na,100\nb,110\nc,120", 2),
        ("op,ms\na,100\nb,110\n,210\nc,120\nd,5\n,125", 4),
        ("op,ms\na,100\nb,110\nc,150\n,120", 5),
        ("ms\n100\n110\n120\n330\n110", 5),
    ] {
        fit(text, "")
            .exits(2)
            .says(&["sums up the other rows", &format!("<stdin>:{line}:")]);
    }
    let chance = "ms\n100\n110\n120\n330";
    assert!(delay(chance, "--count none").ends_with("max = 330ms)"));
}
