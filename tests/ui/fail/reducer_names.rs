include!("../common.rs");

#[derive(State, Clone, Default)]
struct Names {
    #[reducer(apend)]
    //~ did you mean `append`?
    //~ fix: apend ==> append
    a: Vec<u8>,
    #[reducer(concat)]
    //~ unknown reducer `concat`
    //~ fix: concat ==> append
    b: Vec<u8>,
    #[reducer]
    //~ does not name a reducer
    //~ fix: reducer ==> reducer(append)
    c: Vec<u8>,
    #[reducer(append, merge)]
    //~ only one reducer
    //~ fix: , merge ==>
    d: Vec<u8>,
    #[reducer(with = "Vec::extend")]
    //~ `with` takes a function
    //~ fix: "Vec::extend" ==> Vec::extend
    e: Vec<u8>,
    #[reducer(append, update = u8)]
    //~ `update` only goes with
    //~ fix: , update = u8 ==>
    f: Vec<u8>,
}

fn write(_: &Names) -> Update![Names: a, b, c, d, e, f] {
    Names::update().a([1]).b([1]).c([1]).d([1]).e(vec![1]).f([1])
}

graph! { Both<Names> {
    node one = write, other = write;
    START -> [one, other] -> END;
} }
