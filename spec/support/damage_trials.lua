-- Defines the spec that cuts and corrupts a folder's samples at seeded places. One process takes all
-- the samples, and every sixth trial also goes through the command line.
local assert = require "luassert"
local host = require "spec.support.host"
local it = require("busted").it

return function(folder)
  it("damage to the " .. folder .. " samples is accounted for, or refused", function()
    local usual = os.getenv "LUTRA_THOROUGH" and 12 or 6
    local trials = os.getenv "LUTRA_SANITIZED" and 1 or usual
    local result = host.shell(
      ("lutra spec/support/damage.lua %s %d %s"):format(folder, trials, host.quote(host.folder())),
      host.root
    )
    assert.equal(0, result.status, result.err)
    local least = ({ hitrace = 1, htrace = 1, nsys = 1, chrome = 2 * trials })[folder] or 5 * trials -- those have few samples
    assert.is_true(tonumber(result.out:match "^(%d+) were read\n$") >= least)
  end)
end
