//! Collectors on an SFTP server and in a bucket.

use std::net::TcpListener;

use super::{Inbox, deliver, tree};
use crate::support::{S3, Sftp, wait_for};

#[test]
fn a_folder_a_server_and_a_bucket_deliver_to_one_interval() {
    let Some((sftp, s3)) = Sftp::start().zip(S3::start()) else { return };
    let inbox = Inbox::new("''", "");
    let (project, served) = (&inbox.project, inbox.project.path("served"));
    let define = |bucket: &str, more: &str| {
        let collectors = format!("{{ here = 'inbox', server = '{}', bucket = '{bucket}' }}", sftp.url(&served));
        let files = format!("{{ path = '{{interval}}*.csv', settle = '50ms', collectors = {collectors}{more} }}");
        inbox.define(&files, "source.computed = { who = '_collector' }");
    };
    define(&s3.url("in"), "");
    sftp.introduce(project);
    inbox.put("20270101.csv", "n\n1\n");
    deliver(&served.join("20270101 é+%.csv"), "n\n2\n");
    s3.put("in/20270101 é+%.csv", "n\nthree\n");
    project.millrace(&["check"]).success().never_says("cannot");
    define(&s3.url("in"), ", columns = { n = 'int32' }");
    inbox.run().says("goes to `imperror/`").never_says(S3::SECRET);
    assert!(s3.get("in/imperror/20270101 é+%.csv.error").starts_with(b"line 2, column `n`"));

    s3.put("in/20270101 é+%.csv", "n\n3\n");
    inbox.run();
    assert_eq!(inbox.rows(), ["1|here", "2|server", "3|bucket"]);
    assert_eq!(tree(&served), ["done/20270101 é+%.csv"]);
    assert_eq!(s3.keys("in/done"), ["in/done/20270101 é+%.csv"]);
    assert_eq!(s3.keys("in/2"), [""; 0]);
    assert!(!inbox.db.value("SELECT definition || '' || applied FROM millrace.pipelines").contains(S3::SECRET));

    // A bucket moves by copying. This is what a crash between that and the removal leaves.
    s3.put("in/20270101 é+%.csv", "n\n3\n");
    inbox.db.execute("UPDATE millrace.files SET moved = false WHERE outcome = 'done'");
    inbox.db.execute("TRUNCATE t");
    project.millrace(&["run", "--reset"]).success();
    assert_eq!(inbox.rows(), ["1|here", "2|server", "3|bucket"]);
    assert_eq!([s3.keys("in/2"), s3.keys("in/skipped"), s3.keys("in/done/2")].map(|keys| keys.len()), [0, 0, 1]);
    wait_for("the connections to end", || sftp.connections() == 0);

    // Collectors that cannot be reached have not delivered.
    sftp.forget_host();
    define(&s3.url("in").replace(S3::SECRET, "a/wrong+secret"), ", timeout = '0s'");
    let outcome = inbox.put("20270102.csv", "n\n4\n").run().says("Host key verification failed");
    outcome.says("cannot list `s3://bucket/in`").says("loaded without `server`, `bucket`").never_says("wrong+secret");
    assert_eq!(inbox.rows().len(), 4);
    project.millrace(&["run", "--reset", "--allow-loss"]).failure(1).says("cannot find");
    assert_eq!(inbox.rows().len(), 4);

    let shorthand = s3.url("in/*.csv");
    inbox.define(&format!("{{ path = '{shorthand}', keep_done = '0s' }}"), "source.computed = { who = '_file' }");
    s3.put("in/large.csv", format!("n\n{}", "5\n".repeat(20_000)));
    inbox.run();
    assert_eq!(inbox.db.value("SELECT count(*) FROM t WHERE who = 'large.csv'"), "20000");
    assert_eq!(s3.keys("in/done"), [""; 0]);
}

#[test]
fn a_bucket_that_is_down_is_tried_again() {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let files = format!("'s3://key:secret@bucket/in/*.csv?region=r&endpoint=http://{closed}'");
    let inbox = Inbox::new(&files, "[tuning]\nretries = 1");
    inbox.project.millrace(&["run"]).failure(1).says("cannot list `s3://bucket/in/`").says("trying again");
}
