//! Where a request goes, and the headers that go with it.

use super::{Endpoint, Protocol};
use crate::json::words::{cut, mentions, pieces};
use crate::json::{Value, string};
use crate::text;

impl Endpoint {
    pub(super) fn origin(&self) -> &str {
        // Far enough to be past the slashes of either scheme.
        const HOST: usize = "https://".len();
        let host = self.base_url.bytes().skip(HOST).take_while(|byte| !matches!(byte, b'/' | b'?' | b'#'));
        self.base_url.get(..HOST + host.count()).unwrap_or("")
    }

    pub(super) fn is_azure(&self) -> bool {
        mentions(self.origin(), ".azure.com|.azure.us|.azure.cn|.azure-api.net")
    }

    fn path_and_query(&self) -> (&str, &str) {
        cut(&self.base_url, "?").unwrap_or((&self.base_url, ""))
    }

    pub fn url(&self, stream: bool) -> String {
        let (base, query) = self.path_and_query();
        let mut url = base.strip_suffix('/').unwrap_or(base).to_owned();
        match self.protocol {
            Protocol::Chat => url.push_str("/chat/completions"),
            Protocol::Responses => url.push_str("/responses"),
            Protocol::Anthropic => url.push_str("/messages"),
            Protocol::Gemini => {
                let (folder, name) = match self.model.strip_prefix("tunedModels/") {
                    Some(name) => ("/tunedModels/", name),
                    None => ("/models/", self.model.strip_prefix("models/").unwrap_or(&self.model)),
                };
                url.push_str(folder);
                push_path_segment(&mut url, name);
                url.push_str(if stream { ":streamGenerateContent?alt=sse" } else { ":generateContent" });
            }
        }
        if !query.is_empty() {
            url = text!(url, if mentions(&url, "?") { "&" } else { "?" }, query);
        }
        url
    }

    /// Only what the provider needs: any other header can fail a CORS preflight.
    pub fn request_headers(&self) -> Value {
        let mut headers = Value::Null;
        let mut add_default = |name, value: &str| headers.put(name, string(value));
        add_default("content-type", "application/json");
        match (self.api_key.as_deref().unwrap_or(""), self.protocol) {
            ("", _) => {}
            (key, Protocol::Anthropic) => add_default("x-api-key", key),
            (key, Protocol::Gemini) => add_default("x-goog-api-key", key),
            // Azure takes its keys in a header of its own, and Entra tokens, which are JWTs, as bearers.
            (key, _) if self.is_azure() && !key.starts_with("eyJ") => add_default("api-key", key),
            (key, _) => add_default("authorization", &text!("Bearer ", key)),
        }
        if self.protocol == Protocol::Anthropic {
            add_default("anthropic-version", "2023-06-01");
            if self.browser {
                add_default("anthropic-dangerous-direct-browser-access", "true");
            }
        }
        headers.overlay(&self.headers);
        headers
    }

    /// Where a `Location` header points, if that is within this endpoint's origin.
    pub(super) fn same_origin_url(&self, location: &str) -> Option<String> {
        let path = location.strip_prefix(self.origin()).unwrap_or(location);
        (path.starts_with('/') && !path.starts_with("//")).then(|| text!(self.origin(), path))
    }

    /// The key, and the values of headers and query parameters that are named like one.
    pub(super) fn secrets(&self) -> Vec<&str> {
        let mut secrets = vec![self.api_key.as_deref().unwrap_or("")];
        let headers = self.headers.entries().iter().map(|(name, value)| (&**name, value.str()));
        for (name, value) in headers.chain(pieces(self.path_and_query().1, "&").filter_map(|pair| cut(pair, "="))) {
            if mentions(&name.to_ascii_lowercase(), "key|auth|token|secret|cookie|sig|code|password") {
                // Without its scheme, as in "Bearer ...".
                secrets.push(cut(value, " ").map_or(value, |(_, credential)| credential));
            }
        }
        secrets.retain(|secret| !secret.is_empty());
        secrets
    }
}

fn push_path_segment(url: &mut String, name: &str) {
    for byte in name.bytes() {
        if byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_' | b'@') {
            url.push(byte.into());
        } else {
            url.push('%');
            url.push(b"0123456789ABCDEF"[usize::from(byte >> 4)].into());
            url.push(b"0123456789ABCDEF"[usize::from(byte & 15)].into());
        }
    }
}
