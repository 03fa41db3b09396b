std = "lua54"
max_line_length = 120 -- StyLua holds code to 100; this is for comments and samples
files["spec"] = { std = "+busted", max_line_length = 130 }
files["lua/meta"] = { max_line_length = false }
exclude_files = { "spec/samples" }
