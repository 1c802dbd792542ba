//! What `serve` does with files.

use super::Inbox;
use crate::support::{Service, wait_for};

#[test]
fn polls_leave_no_runs_and_followers_wait_for_a_closed_interval() {
    let files = "{ path = 'inbox/{collector}_{interval}.csv', collectors = ['a', 'b'], poll = '50ms', timeout = '1h' }";
    let follower = "[pipelines.next]\nafter = ['p']\nsource = { table = 't', mode = 'full' }\noutputs.u.table = 'u'";
    let inbox = Inbox::new(files, follower);
    inbox.run().says("not run, because no new files are complete");
    inbox.db.execute("DELETE FROM millrace.runs");
    let (db, service) = (&inbox.db, Service::start(&inbox.project));
    let runs = |pipeline: &str| db.value(&format!("SELECT count(*) FROM millrace.runs WHERE pipeline = '{pipeline}'"));
    // Each new interval that shows in the status table is proof of one more poll.
    let opened = |day: u32| {
        inbox.put(&format!("a_202701{day}.csv"), format!("n\n{day}\n"));
        db.wait_until(&format!("SELECT missing = '{{b}}' FROM millrace.intervals WHERE starts_at = '2027-01-{day}Z'"));
    };
    (10..13).for_each(opened);
    assert_eq!([runs("p"), runs("next")], ["0", "0"]);
    assert_eq!(service.get("pipelines/p").expect(200)["files"]["intervals"][2]["missing"][0], "b");

    inbox.put("b_20270110.csv", "n\n1\n");
    db.wait_until("SELECT count(*) = 2 FROM u");
    inbox.put("b_20270110.csv", "n\n2\n").put("b_20270111.csv", "n\nbad\n");
    wait_for("the files to be turned away", || inbox.files().iter().all(|name| !name.starts_with("b_")));
    db.wait_until("SELECT bool_and(state = 'complete') FROM millrace.runs");
    (13..20).for_each(opened);
    assert_eq!(runs("next"), "1");

    db.execute("UPDATE millrace.intervals SET opened_at = now() - interval '1h' WHERE starts_at = '2027-01-11Z'");
    db.wait_until("SELECT count(*) = 3 FROM u");
    assert_eq!(db.rows("TABLE u ORDER BY 1"), ["1", "10", "11"]);
}
