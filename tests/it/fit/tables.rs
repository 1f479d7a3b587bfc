//! Files that are not a plain list of latencies: summaries, histograms and the logs of load testers.

use super::{by_the_manual, figures};
use crate::support::{Finished, piped};

const LOCUST: &str = "Type,Name,Request Count,Failure Count,Median Response Time,\
    Average Response Time,Min Response Time,Max Response Time,Average Content Size,Requests/s,\
    Failures/s,50%,66%,75%,80%,90%,95%,98%,99%,99.9%,99.99%,100%
GET,/cart,300,0,3,3.9,3.2,1161.7,512,10.0,0.0,3,3,4,4,5,6,7,8,1200,1200,1200
POST,/pay,700,0,12,16.1,6.5,240.3,80,23.3,0.0,12,14,16,17,25,40,70,110,240,240,240
,Aggregated,1000,0,10,15.2,3.2,1161.7,209.6,33.3,0.0,10,12,14,15,20,35,60,100,1200,1200,1200
";

const JMETER_REPORT: &str = "Label,# Samples,Average,Median,90% Line,95% Line,99% Line,Min,Max,\
    Error %,Throughput,Received KB/sec,Sent KB/sec
cart,500,6,5,8,9,30,1,90,0.000%,16.7,8.1,2.0
pay,500,24,19,30,55,140,4,1000,0.000%,16.7,1.3,4.4
TOTAL,1000,15,10,20,40,100,1,1000,0.000%,33.3,9.4,6.4
";

const JMETER_LOG: &str = "timeStamp,elapsed,label,responseCode,responseMessage,threadName,\
    dataType,success,failureMessage,bytes,sentBytes,grpThreads,allThreads,URL,Latency,IdleTime,Connect
1700000000000,2,pay,503,Unavailable,Users 1-1,text,false,,90,120,1,1,http://shop/pay,2,0,1
1700000000100,2,pay,200,OK,Users 1-1,text,false,No receipt,90,120,1,1,http://shop/pay,2,0,1
1700000000200,2,cart,Non HTTP response code,Refused,Users 1-1,text,false,,90,0,1,1,null,0,0,1
1700000000300,100,pay,200,OK,Users 1-1,text,true,,512,120,1,1,http://shop/pay,90,0,1
1700000000400,300,cart,404,Not Found,Users 1-1,text,true,,512,120,1,1,http://shop/cart,90,0,1
";

const HEY: &str = "response-time,DNS+dialup,DNS,Request-write,Response-delay,Response-read,\
    status-code,offset
0.0020,0.0003,0.0001,0.0000,0.0015,0.0001,503,0.0010
0.1000,0.0003,0.0001,0.0000,0.0990,0.0001,200,0.0040
0.0020,0.0000,0.0000,0.0000,0.0015,0.0001,429,0.1050
0.3000,0.0000,0.0000,0.0000,0.2990,0.0001,302,0.1080
0.0020,0.0000,0.0000,0.0000,0.0015,0.0001,503,0.4090
";

const K6: &str = "metric_name,timestamp,metric_value,check,error,error_code,expected_response,\
    group,method,name,proto,scenario,service,status,subproto,tls_version,url,extra_tags,metadata
http_reqs,1700000000,1.000000,,,,true,,GET,cart,HTTP/1.1,default,,200,,,http://shop/cart,,
http_req_duration,1700000000,100.000000,,,,true,,GET,cart,HTTP/1.1,default,,200,,,http://shop/cart,,
data_received,1700000000,5120.000000,,,,,,,,,default,,,,,,,
http_req_duration,1700000001,2.000000,,refused,1212,false,,GET,cart,,default,,0,,,http://shop/cart,,
http_req_duration,1700000001,300.000000,,,,true,,POST,pay,HTTP/1.1,default,,201,,,http://shop/pay,,
iteration_duration,1700000001,1400.000000,,,,,,,,,default,,,,,,,
";

pub(super) fn fit(text: &str, flags: &str) -> Finished {
    piped("fit", text, flags)
}

#[track_caller]
pub(super) fn delay(text: &str, flags: &str) -> String {
    fit(text, flags).exits(0).stdout.trim_end().to_owned()
}

/// Asserts that a file gives the same delay as a plain list of these milliseconds.
#[track_caller]
pub(super) fn assert_reads(text: &str, flags: &str, millis: &[f64]) {
    assert_eq!(delay(text, flags), super::fitted(millis), "{flags}\n{text}");
}

#[test]
fn a_table_of_percentiles_gives_those_percentiles() {
    for text in [
        "percentile,latency_ms\np50,10\np90,20\np99,100\nmax,1000",
        "max,1s\np99,100ms\np90,20ms\nmedian,10ms",
        "percentile,ms\n50,10\n90,20\n99,100\n100,1000",
        "quantile;seconds\n0,5;0,01\n0,9;0,02\n0,99;0,1\n1;1",
        "share,ms\n50%,10\n90%,20\n99%,100\n100%,1000",
        "metric,value\ncount,5000\nmean_ms,15\np50_ms,10\np90_ms,20\np99_ms,100\nmax_ms,1000",
        "p50_ms,p90_ms,p99_ms,max_ms\n10,20,100,1000",
        "Time,med,p(90),99th pct,Maximum\n12:00,10 ms,20 ms,100 ms,1 s",
    ] {
        let expected = "percentiles(p50 = 10ms, p90 = 20ms, p99 = 100ms, max = 1s)";
        assert_eq!(delay(text, ""), expected, "{text}");
    }
    let two_series = "read_p50,read_p99,write_p50,write_p99\n1,2,30,40";
    assert_eq!(
        delay(two_series, "--column write_p99 --unit ms"),
        "percentiles(p50 = 30ms, p99 = 40ms)"
    );
}

#[test]
fn more_percentiles_than_a_delay_holds_are_thinned() {
    let rows = (0..=1000).map(|nth| format!("{},{}\n", f64::from(nth) / 10.0, nth));
    let fitted = delay(&format!("percentile,ms\n{}", String::from_iter(rows)), "");
    let [mean, p50, ..] = figures(&by_the_manual(&fitted));
    assert!((mean - 500.0).abs() < 5.0 && (p50 - 500.0).abs() < 5.0);
    piped(
        "check",
        &format!("firm.service = '{fitted}'\n[[buyers]]"),
        "",
    )
    .exits(0);
}

#[test]
fn a_load_testers_summary_gives_its_total_or_the_chosen_row() {
    for flags in ["", "--column 99%", "--column 'Average Response Time'"] {
        assert_eq!(
            delay(LOCUST, flags),
            "percentiles(min = 3.2ms, p50 = 10ms, p66 = 12ms, p75 = 14ms, p80 = 15ms, p90 = 20ms, \
             p95 = 35ms, p98 = 60ms, p99 = 100ms, p99.9 = 1.2s, p99.99 = 1.2s, max = 1.2s)"
        );
    }
    // Its minimum, 3.2, is above its rounded median.
    assert!(delay(LOCUST, "--where Name=/cart").starts_with("percentiles(p50 = 3ms, "));
    assert_eq!(
        delay(JMETER_REPORT, ""),
        "percentiles(min = 1ms, p50 = 10ms, p90 = 20ms, p95 = 40ms, p99 = 100ms, max = 1s)"
    );
    assert_eq!(
        delay(JMETER_REPORT, "--where label=cart"),
        "percentiles(min = 1ms, p50 = 5ms, p90 = 8ms, p95 = 9ms, p99 = 30ms, max = 90ms)"
    );
}

#[test]
fn a_summary_that_includes_many_failures_is_fitted_only_on_request() {
    for (text, flag) in [
        (
            LOCUST.replace("1000,0,", "1000,400,"),
            "--where 'Failure Count=400'",
        ),
        (
            JMETER_REPORT.replace("0.000%,33.3", "40.000%,33.3"),
            "--where 'Error %=40.000%'",
        ),
    ] {
        fit(&text, "").exits(2).says(&["40.00% of the", flag]);
        assert!(delay(&text, flag).contains("p50 = 10ms"));
    }
}

#[test]
fn counts_weigh_their_latencies() {
    let listed = [(1.0, 9000), (10.0, 900), (100.0, 90), (1000.0, 10)];
    let listed = listed.map(|(millis, count)| vec![millis; count]).concat();
    for text in [
        "latency_ms,count\n1,9000\n10,900\n100,90\n1000,10",
        "requests;ms\n10;1000\n0;500\n90;100\n900;10\n9.000;1\n10.000;",
        "op,ms,Frequency\na,1,4000\nb,1,5000\na,10,900\na,100,90\nb,1000,10\nTotal,1112,10000",
        "ms,status,count\n1,200,9000\n2,503,7000\n10,200,900\n100,200,90\n1000,200,10",
    ] {
        assert_reads(text, "", &listed);
        let [mean, ..] = figures(&by_the_manual(&delay(text, "")));
        assert!((mean / 3.7 - 1.0).abs() < 0.02, "{mean}");
    }
}

#[test]
fn buckets_are_read_as_histogram_quantile_reads_them() {
    // Of 1,000 requests, 400 take up to 10 ms, 400 more up to 20 ms, and 200 from 50 to 100 ms.
    let expected = [23.0, 12.5, 75.0, 97.5];
    for (text, flags) in [
        (
            "le,count\n0.01,400\n0.02,800\n0.05,800\n0.1,1000\n+Inf,1000",
            "--unit s",
        ),
        ("Value,le_ms\n2.5,+Inf\n1,10\n2.5,100\n2,20\n2,50", ""),
        (
            "le,job,count\n10,a,400\n10,b,1\n20,a,800\n50,a,800\n100,a,1000\n100,b,9",
            "--unit ms --where job=a",
        ),
    ] {
        let fitted = delay(text, flags);
        for (ours, theirs) in figures(&by_the_manual(&fitted)).into_iter().zip(expected) {
            assert!((ours / theirs - 1.0).abs() < 0.02, "{ours}: {fitted}");
        }
    }
}

#[test]
fn only_the_latencies_of_requests_that_succeeded_count() {
    for (text, flags) in [
        (K6, ""),
        (K6, "--column metric_value --unit ms"),
        (JMETER_LOG, ""),
        (HEY, ""),
        (
            "metric_name,timestamp,metric_value\nhttp_reqs,1,1\nhttp_req_duration,1,100\n\
             data_received,1,5120\nhttp_req_duration,2,300",
            "",
        ),
        ("elapsed,success\n2,FALSE\n100,TRUE\n300,TRUE", "--unit ms"),
        ("ms,status-code\n2,500\n100,200\n-1,504\n300,200", ""),
        ("ms,status\n2,500.0\n100,200.0\n300,200.0", ""),
        ("ms,error\n2,reset\n100,\n300,", ""),
        ("ms,status\n100,paid\n300,paid", ""),
    ] {
        assert_reads(text, flags, &[100.0, 300.0]);
    }
    fit(HEY, "").says(&["left out 3 failed requests"]);
}

#[test]
fn where_chooses_rows() {
    assert_reads(JMETER_LOG, "--where label=pay", &[100.0]);
    assert_reads(JMETER_LOG, "--where success=false", &[2.0; 3]);
    assert_reads(K6, "--where name=pay --where method=POST", &[300.0]);
    assert_reads(K6, "--where metric_name=iteration_duration", &[1400.0]);
    let flags = "--where status-code=200 --where status-code=429";
    assert_reads(HEY, flags, &[2.0, 100.0]);
    assert_reads("1,5ms\n2,7ms\n1,6ms", "--where 1=1", &[5.0, 6.0]);
}

#[test]
fn rows_that_sum_up_others_are_no_samples() {
    for text in [
        "op,ms\nTotal,60\na,10\nb,20\nc,30",
        "op,ms\na,10\nb,20\nc,30\nTotal:,60\nMax,30",
        "op,ms\na,10\nb,20\nc,30\nAverage,20\nStd. Dev.,10",
        "op,ms\na,10\nb,20\nc,30\np99,30",
        "op,ms\nget,10\nget,20\nget Total,30\nput,30\nput Total,30\nGrand Total,60",
        "op,ms\na,10\nSubtotal,10\nb,20\nSubtotal,20\nc,30\nSubtotal,30\nSubtotal,0",
        "day,op,ms\n2024-05-01,a,10\n2024-05-01,b,20\n2024-05-01,c,30\n2024-05-01,TOTAL,60",
    ] {
        assert_reads(text, "", &[10.0, 20.0, 30.0]);
    }
}

#[test]
fn samples_that_only_look_like_summaries_stay_samples() {
    for text in [
        "op,ms\nsum,40\nsum,10\nsum,30\nsum,20",
        "phase,ms\ntotal,40\ntotal,10\ntotal,30\ntotal,20",
        "player,ms\np1,40\np2,10\np3,30\np4,20",
        "cpu,ms\n90%,40\n50%,10\n75%,30\n50%,20",
        "path,ms\n/total,40\n/max,10\napi/count,30\nmaxwell,20",
    ] {
        assert_reads(text, "", &[10.0, 20.0, 30.0, 40.0]);
    }
    let phases = "phase,ms\ndns,1\ntotal,10\ndns,2\ntotal,20";
    assert_reads(phases, "--where phase=total", &[10.0, 20.0]);
}

#[test]
fn what_has_no_true_delay_is_refused_with_the_way_out() {
    let (without_total, _) = LOCUST.split_once(",Aggregated").unwrap();
    for (text, flags, cause, help) in [
        ("time,p99\n12:00,80\n12:01,95", "--unit ms", "sum up", "p50"),
        ("avg_latency_ms\n8\n9", "", "sum up", "each request"),
        ("stat,ms\np99,80\nmax,95", "", "sum up", "p50"),
        (
            "time,p50,p99\n12:00,8,80\n12:01,9,95",
            "--unit ms",
            "cannot be combined",
            "--where 'time=12:00'",
        ),
        (without_total, "", "cannot be combined", "Name=/cart"),
        (
            "op,stat,ms\nget,p50,1\nget,p99,2\nput,p50,3\nput,p99,4",
            "",
            "several summaries",
            "op=get",
        ),
        (
            "p50,p99,p50,p99\n1,2,3,4",
            "--unit ms",
            "same figure",
            "series",
        ),
        ("p50,20ms\np99,10ms", "", "is less than", "<stdin>:2:"),
        ("percentile,ms\n50,1\n150,2", "", "not a percentile", ":3:"),
        ("le,count\n1,5\n2,9", "", "has no unit", "--unit"),
        ("le_ms,count\n1,9\n2,5", "", "a lower bucket", "include"),
        ("le_ms,count\n1,9\n+Inf,10", "", "10.00%", "higher buckets"),
        ("le_ms,count\n1,0\n+Inf,0", "", "no request", "traffic"),
        ("le_ms,a,b\n1,2,3", "", "their counts", "--column"),
        (
            "le_ms,job,count\n1,a,5\n1,b,7",
            "",
            "several histograms",
            "job=a",
        ),
        ("ms,count\n1,0.5", "", "not a whole count", ":2:"),
        ("ms,count\n1,-5", "", "is negative", ":2:"),
        (
            "ms,cumulative count\n1,5\n2,9",
            "",
            "may or may not",
            "`le`",
        ),
        (
            "id,ms,count\n1,5,20",
            "--column ms",
            "may or may",
            "--count none",
        ),
        (
            "count,ms\n1,9\n2,7\n3,8\n4,9\n5,7",
            "",
            "may or may not",
            "--count none",
        ),
        (
            "metric,value\nwait,1\nbytes,900",
            "--unit ms",
            "several metrics: `wait`, `bytes`",
            "--where metric=",
        ),
        (K6, "--where metric_name=data_received", "no unit", "--unit"),
        (JMETER_LOG, "--column bytes", "no unit", "--unit"),
        (
            "ms,status\n1,200\n2,0",
            "",
            "success or a",
            "--where status=",
        ),
        ("ms,status\n1,500", "", "every request failed", "status=500"),
        (K6, "--where name=crat", "no row has `crat`", "`cart`"),
        (K6, "--where nmae=cart", "no column `nmae`", "`name`?"),
        (
            K6,
            "--where name=pay --where method=GET",
            "at once",
            "leave",
        ),
        (K6, "--where name", "COLUMN=VALUE", "label=checkout"),
    ] {
        let refusal = fit(text, flags).exits(2).says(&[cause, help]);
        assert_eq!(refusal.stdout, "");
    }
}
