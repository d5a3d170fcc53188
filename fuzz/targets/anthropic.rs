#![no_main]

use flyball::wire::Protocol;

libfuzzer_sys::fuzz_target!(|body: &[u8]| flyball_fuzz::check_body(Protocol::Anthropic, body));
