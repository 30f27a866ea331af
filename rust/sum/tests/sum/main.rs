mod bounds;
mod distances;
mod draws;
mod engines;
mod executions;
mod margins;
mod scopes;
