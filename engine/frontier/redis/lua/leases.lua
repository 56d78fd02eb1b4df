-- Leases: handing them out, host by host and fairly among workers, and taking them back.

local GRACE = 50e3 -- how long slots are kept for an idle worker after it should have asked again

local gaveWay = false -- whether this worker has left slots to others

-- owed is how many of a host's free slots belong to idle workers before this one may have another: enough to bring
-- them level, and between equals the one that was served longer ago goes first.
local function owed(h)
  local mine, sum = h.held[worker] or 0, 0
  for rival, idle in pairs(job.idle) do
    if rival ~= worker and now < idle[1] + GRACE then
      sum = sum + max(0, mine + (idle[2] < served and 1 or 0) - (h.held[rival] or 0))
    end
  end
  return sum
end

local function peek(h, n)
  return call('ZRANGEBYLEX', QUEUE, '[' .. h.name .. '\0', '(' .. h.name .. '\1', 'LIMIT', 0, n)
end

-- onLevel is how many of a host's first n entries no shallower one holds back.
local function onLevel(h, n)
  local level = NEVER
  for depth in pairs(h.out) do
    level = min(level, depth)
  end
  local entries = peek(h, n)
  for i, entry in ipairs(entries) do
    if depthOf(h, entry) > level then
      return i - 1
    end
    level = depthOf(h, entry)
  end
  return #entries
end

-- mayTake reports whether this worker gets one more slot of a host whose turn it is.
local function mayTake(turn, addressLimit)
  local h = turn.host
  local free = min(turn.offered - #turn.marks, h.slots - h.active, h.gap > 0 and 1 or NEVER)
  if free <= 0 or opensAt(h) > now then
    return false
  end
  local room = addressRoom(h, addressLimit)
  if room == 1 and getAddress(h.address).wanted > now and getAddress(h.address).active > 0 then
    room = 0 -- the last slot is for a permit
  end
  if room <= 0 then
    park(h)
    return false
  end
  if min(free, room) <= owed(h) then
    gaveWay = true
    return false
  end
  return true
end

-- deal hands out up to n slots, one to each host in each round, and returns the number of the next mark.
local function deal(turns, n, first, addressLimit)
  local next, round = first, turns
  while #round > 0 do
    local again = {}
    for _, turn in ipairs(round) do
      if next < first + n and mayTake(turn, addressLimit) then
        takeSlot(turn.host, worker .. next)
        turn.host.hadTurn, turn.marks[#turn.marks + 1], again[#again + 1] = true, next, turn
        next = next + 1
      end
    end
    round = again
  end
  return next
end

-- lease returns up to n entries, whose marks count up from the first, and the hosts whose pace it needs to go on.
-- A worker that gets fewer is idle: it is woken when there is more, and others leave it its share.
function ops.lease()
  local n, first, addressLimit = number(), number(), number()
  local entries, unpaced, turns = {}, {}, {}
  if n > 0 then
    endDelays()
    schedule()
    for _, name in ipairs(call('ZRANGEBYSCORE', READY, 0, now, 'LIMIT', 0, n)) do
      local h = getHost(name)
      if h.epoch ~= job.epoch then
        unpaced[#unpaced + 1] = name
      else
        local offered = job.levels and onLevel(h, min(n, h.slots)) or h.queued
        h.blocked, turns[#turns + 1] = offered == 0, {host = h, offered = offered, marks = {}}
      end
    end
  end
  local dealt = #unpaced == 0 and deal(turns, n, first, addressLimit) - first or 0

  for _, turn in ipairs(turns) do
    local h, marks = turn.host, turn.marks
    if #marks > 0 then
      local taken = peek(h, #marks)
      call('ZREMRANGEBYLEX', QUEUE, '[' .. taken[1], '[' .. taken[#taken])
      h.queued, served = h.queued - #taken, now
      for i, entry in ipairs(taken) do
        call('HSET', LEASES, worker .. marks[i], entry)
        countOut(h, entry, 1)
        entries[marks[i] - first + 1] = entry
      end
    end
  end
  job.idle[worker] = dealt < n and {NEVER, served} or nil
  return {entries, unpaced}
end

local function putBack(holder, mark)
  local entry, name = call('HGET', LEASES, mark), call('HGET', SLOTS, mark)
  if entry then
    local h = hostOf(entry)
    call('HDEL', LEASES, mark)
    countOut(h, entry, -1)
    enqueue(h, entry)
  end
  if name then
    call('HDEL', SLOTS, mark)
    freeSlot(getHost(name), holder, mark, true)
  end
end

local function putBackAll(holder)
  for _, key in ipairs({LEASES, SLOTS}) do
    for _, mark in ipairs(call('HKEYS', key)) do
      if mark:sub(1, #holder) == holder then
        putBack(holder, mark)
      end
    end
  end
  job.idle[holder] = nil
end

-- recall puts back what a lease operation has given, for a caller that did not wait for it.
function ops.recall()
  local n, first = number(), number()
  for mark = first, first + n - 1 do
    putBack(worker, worker .. mark)
  end
end

-- release puts back all that this worker holds.
function ops.release()
  putBackAll(worker)
end

-- reap puts back what workers with expired leases hold, and returns how many such workers there were.
function ops.reap()
  local dead = call('ZRANGEBYSCORE', WORKERS, 0, now)
  for _, holder in ipairs(dead) do
    putBackAll(holder)
    call('ZREM', WORKERS, holder)
  end
  return #dead
end

-- excuse renews the leases of all workers, for this one has found the server away and so may they have.
function ops.excuse()
  for _, holder in ipairs(call('ZRANGE', WORKERS, 0, -1)) do
    call('ZADD', WORKERS, 'GT', now + term, holder)
  end
end

-- join begins a new epoch if no other worker is at work.
function ops.join()
  if call('ZCOUNT', WORKERS, now, '+inf') == 1 then
    job.epoch = job.epoch + 1
  end
end
