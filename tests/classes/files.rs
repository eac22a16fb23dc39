//! Files of classes.

use lugha::classes::{Classes, Members};
use lugha::text::Lines;

use crate::{classes, lines};

#[test]
fn every_layout_gives_the_same_classes() {
    let expected = [("cat", "0"), ("dog", "0"), ("ran", "1"), ("sat", "1")];
    for file in [
        "cat\t0\ndog\t0\nran\t1\nsat\t1\n",
        "\u{feff}Word\tClass\r\n\r\ncat\t0 \r\ndog\t0\r\n<s>\t7\r\nran\t1\r\nsat\t1\r\nsat\t1",
        "cat 0\ndog 0\nran 1\nsat 1\n",
        "cat\t0\t2\ndog\t0\t1\nran\t1\t1\nsat\t1\t1\n",
        "0 0.5 cat\n0 0.5 dog\n1 0.25 ran\n1 0.75 sat\n",
        "0\t0.5\tcat\n0\t0.5\tdog\n1\t0.25\tran\n1\t0.75\tsat\n",
        "0 cat\n0 dog\n1 ran\n1 sat\n",
        "0\tcat\t12\n0\tdog\t3\n1\tran\t9\n1\tsat\t1\n",
    ] {
        assert_eq!(classes(file).iter().collect::<Vec<_>>(), expected, "{file:?}");
    }
}

#[test]
fn phrases_and_weights_survive_saving() {
    let read = classes("CITY 0.75 new york\nCITY 0.25 kisumu\nSTATE new york\n");
    assert_eq!(read.iter().collect::<Vec<_>>(), [("new york", "CITY"), ("kisumu", "CITY"), ("new york", "STATE")]);
    let folder = tempfile::tempdir().unwrap();
    read.save(&folder.path().join("classes.gz")).unwrap();
    assert_eq!(Classes::read(Lines::open(&folder.path().join("classes.gz")).unwrap()).unwrap(), read);
}

#[test]
fn faults_are_named() {
    for (file, words) in [
        ("", "no classes"),
        ("cat\t0\ndog\n", "text:2: expected a word, a tab"),
        ("cat,0\ndog,0\n", "text:1: expected"),
        ("cat noun\nran verb\n", "cannot tell words from classes"),
        ("cat\t0\t0,5\n", "decimal comma"),
        ("0 0,5 cat\n0 0,5 dog\n", "decimal comma"),
        ("0\tcat\t3\n0\tdog\t2\n1\tran\n", "text:3: expected bits"),
        ("cat 0\ndog 0\nnew york 1\nran 1\n", "text:3: expected"),
        ("PET\tcat\nPET\tdog\nPET\then\nPET\tant\n", "seem to come first"),
        ("cat\t0\t-1\n", "no number from 0"),
    ] {
        let message = Classes::read(lines(file)).unwrap_err().to_string();
        assert!(message.contains(words), "{file:?}: {message}");
    }
    for (list, words) in [
        (&*"ann ".repeat(40), "give each a line"),
        ("Mama,5", "a tab must part"),
        ("Mama\t0712345678", "phone number"),
        ("Ali </s> Bob", "sentence marker"),
    ] {
        assert!(Members::read(lines(list)).unwrap_err().to_string().contains(words), "{list}");
    }
}

#[test]
fn odd_but_valid_files_are_not_turned_round() {
    assert_eq!(classes("mark\tname\nmark\tverb\n").names(), ["name", "verb"]);
    assert_eq!(classes("NUM 1\nNUM 2\nNUM 7\n").names(), ["NUM"]);
}
