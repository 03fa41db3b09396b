-- Runs busted inside the lutra binary: lutra spec/run.lua [BUSTED OPTIONS]
package.path = "./?.lua;" .. package.path

-- A build against another Lua is told where busted is.
package.path = package.path .. ";" .. (os.getenv "BUSTED_PATH" or "/nowhere")
package.cpath = package.cpath .. ";" .. (os.getenv "BUSTED_CPATH" or "/nowhere")
require "lutra" -- before busted, which unloads what a spec file has loaded

table.insert(arg, 1, "--output=plainTerminal")
table.insert(arg, 1, "--helper=spec/support/warnings.lua")
require "busted.runner" { standalone = false }
