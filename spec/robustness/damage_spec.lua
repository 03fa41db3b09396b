-- Every sample, cut and corrupted at seeded places.
local host = require "spec.support.host"

-- One process takes all the samples of a folder, and every sixth trial also goes through the command line.
for _, folder in ipairs { "ftrace", "pocl", "utrace", "simgrid", "ascend" } do
  it("damage to the " .. folder .. " samples is accounted for, or refused", function()
    local trials = os.getenv "LUTRA_SANITIZED" and 1 or 12
    local result = host.shell(
      ("lutra spec/support/damage.lua %s %d %s"):format(folder, trials, host.quote(host.folder())),
      host.root
    )
    assert.equal(0, result.status, result.err)
    assert.is_true(tonumber(result.out:match "^(%d+) were read\n$") > 5 * trials)
  end)
end
