//! Lets a test force the route by which calls are scored, and see which they took. No result shows that.

use std::sync::Mutex;

use crate::runtime::sync::lock;

/// It knows the routes by the names that `score/route.rs` gives them.
pub struct RouteLog {
    pub(crate) forced: Option<String>,
    taken: Mutex<Vec<&'static str>>,
}

impl RouteLog {
    pub fn new(forced: Option<String>) -> Self {
        Self { forced, taken: Mutex::default() }
    }

    pub(crate) fn note(&self, route: &'static str) {
        lock(&self.taken).push(route);
    }

    pub fn taken(&self) -> Vec<&'static str> {
        lock(&self.taken).clone()
    }
}
