//! Guesses that steer specialising. A bad one costs time and changes no result.

mod align;
mod halve;
mod parts;
pub mod route;
