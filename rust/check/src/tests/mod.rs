mod brute_force;
mod files;
mod neurons;
