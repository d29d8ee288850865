//! A file's name, and an error that starts with it.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::Error;

/// A path, or the name of an open file, if it has one.
///
/// Displays as what an error about the file starts with: nothing, or the name and a colon. A name
/// that could steer a terminal is quoted.
#[derive(Clone, Default)]
pub struct Name(Option<Arc<Path>>);

/// An error, and the file that it is about.
pub struct Failure {
    pub name: Name,
    pub error: Error,
}

impl Name {
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self(Some(path.as_ref().into()))
    }

    pub fn path(&self) -> Option<&Path> {
        self.0.as_deref()
    }

    pub fn blame(&self, error: impl Into<Error>) -> Failure {
        let (name, error) = (self.clone(), error.into());
        Failure { name, error }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Some(path) = self.path() else {
            return Ok(());
        };
        let is_printable = |text: &&str| {
            !text.contains(char::is_control) && !text.escape_debug().to_string().contains("\\u{")
        };
        match path.to_str().filter(is_printable) {
            Some(text) => write!(f, "{text}: "),
            // As Python spells it.
            None if path.as_os_str().is_ascii() => {
                write!(
                    f,
                    "'{}': ",
                    path.as_os_str().as_encoded_bytes().escape_ascii()
                )
            }
            None => write!(f, "{path:?}: "),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.name, self.error)
    }
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Failure {}
