-- The keys of one crawl, and the helpers that every script starts with.
--
-- All keys begin with "tornado-crawl:{NAME}:". A task is known by its fingerprint, a digest of its key.
--
--   crawl           hash    format, id, state, job, and the counters below
--   tally, cursors  hash    as in the frontier's protocol
--   seen            hash    fingerprint -> shortest known depth, for every admitted task
--   tasks           hash    fingerprint -> entry, until the task is committed
--   queue:HOST      list    fingerprints that wait for their host
--   hosts           hash    host -> its pace and its counts
--   ready           zset    hosts with a task and a free place, by next allowed time
--   later           zset    deferred fingerprints, by the time that they return
--   abandoned       hash    host -> why its tasks are left waiting
--   robots          hash    origin -> text and expiry
--   aside, edges    hash    tasks beyond the limits, and links kept for a shorter path
--   lines           hash    queue -> how many links wait in it; their entries are in `aside`
--   line:QUEUE      list    their fingerprints
--   shape_pages, shape_gains  hash  what each shape of URL has yielded
--   guest_tasks     hash    fingerprint -> a refused link that a guest may ask for at the end
--   shapes          hash    shape of a control -> its trial
--   replaceable     hash    fingerprint -> what a revisit must know of the record that it replaces
--   enriched        hash    fingerprint -> an entry with metadata, to stand for a pending one without
--   assets          set     fingerprints of the assets whose place no page has taken
--   unreached       hash    fingerprint -> a task that failed because its host never answered
--   doubts          hash    doubt -> its host, and the session that last marked a record with it
--   doubt:DOUBT     hash    fingerprint -> what it takes to make a provisional record again
--   twins:QUESTION  set     the open doubts in which several nodes ask the same
--   work            stream  responses on their way to a harvest node
--   records         stream  a compressed entry for each commit
--   nodes           zset    sessions, by the time that their leases run out
--   hungry          zset    sessions with nothing to download, longest waiting first
--   node:SESSION    hash    its description, its last call's number and that call's reply
--   held:SESSION    set     fingerprints lent to it
--   busy:SESSION    hash    host -> its requests in flight
--   pinned:SESSION  zset    redirect targets that need its cookies

local call = redis.call
local CRAWL = KEYS[1]
local P = CRAWL:sub(1, -#'crawl' - 1)
local request = cmsgpack.unpack(ARGV[1])
local clock = call('TIME')
local now = clock[1] + clock[2] / 1e6

-- The places in an entry; see `Entry` in wire.py.
local FINGERPRINT, HOST, DEPTH, REFERRER, IS_PAGE, HAS_META = 1, 2, 3, 4, 5, 6
local TASK, IS_ASSET = 7, 9
local GROUP, ORPHANS = 'harvest', 'orphans'
local NOTHING = {}

local id, state = unpack(call('HMGET', CRAWL, 'id', 'state'))
local is_ours = id == request.crawl and state ~= 'deleting'

-- Runs a command on a list of any length: unpack() takes only a few thousand values.
local function on_all(command, key, values)
  local replies = {}
  for first = 1, #values, 2000 do
    local reply = call(command, key, unpack(values, first, math.min(first + 1999, #values)))
    if type(reply) == 'table' then
      for _, value in ipairs(reply) do replies[#replies + 1] = value end
    end
  end
  return replies
end

local function fetch(key, field)
  local packed = call('HGET', P .. key, field)
  return packed and cmsgpack.unpack(packed)
end

local function append(lists, name, value)
  local list = lists[name] or {}
  lists[name], list[#list + 1] = list, value
end
