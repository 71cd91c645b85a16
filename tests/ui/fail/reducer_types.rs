include!("../common.rs");

fn push(list: &mut Vec<u8>, item: u8) {
    list.push(item);
}

fn larger(old: u8, new: u8) -> u8 {
    old.max(new)
}

#[derive(State, Clone, Default)]
struct Types {
    #[reducer(append)]
    //~ `append` cannot add to
    //~ fix: append ==> sum
    count: u32,
    #[reducer(sum)]
    //~ `sum` cannot add up
    //~ fix: sum ==> append
    text: String,
    #[reducer(merge)]
    //~ `merge` cannot merge
    //~ fix: merge ==> append
    list: Vec<u8>,
    #[reducer(messages)]
    //~ `messages`
    //~ fix: messages ==> append
    chat: Vec<String>,
    #[reducer(with = push)]
    //~ update = u8
    //~ fix: push ==> push, update = u8
    bytes: Vec<u8>,
    #[reducer(with = larger)]
    //~ `fn(&mut u8, Update)`
    //~ fix: larger ==> |best, new| *best = larger(*best, new)
    best: u8,
}
