-- A commit: ends leases, stores their records, and admits tasks as admission.py does for SQLite.

local FINGERPRINT_LENGTH = 20

local function commit(batch, session, records)
  local tally = batch.counts
  local function count(key, n) tally[key] = (tally[key] or 0) + n end
  local is_plain = not (batch.depth or batch.max_pages or batch.has_assets)
  local pages = not is_plain and tonumber(call('HGET', P .. 'tally', 'pages')) or 0
  local offers, entries, queues = batch.offers, {}, {}
  -- The pages that take an asset's place.
  local promoted = {}

  local function make_pending(entry)
    local fingerprint, host = entry[FINGERPRINT], host_named(entry[HOST])
    entries[#entries + 1] = fingerprint
    entries[#entries + 1] = cmsgpack.pack(entry)
    host.open = host.open + 1
    local owner = batch.pins[fingerprint]
    if owner and call('ZSCORE', P .. 'nodes', owner) then
      call('ZADD', P .. 'pinned:' .. owner, now, fingerprint)
    else
      append(queues, entry[HOST], fingerprint)
    end
  end

  local function offer_again(fingerprints, referrer, depth)
    for at = 1, #fingerprints, FINGERPRINT_LENGTH do
      local fingerprint = fingerprints:sub(at, at + FINGERPRINT_LENGTH - 1)
      local known = tonumber(call('HGET', P .. 'seen', fingerprint))
      local entry = fetch('aside', fingerprint) or known and { fingerprint, '', known }
      if entry and depth < entry[DEPTH] then
        entry[DEPTH], entry[REFERRER] = depth, referrer
        offers[#offers + 1] = entry
      end
    end
  end

  -- Offers a finished page's stored links again, now that it is nearer.
  local function offer_links(fingerprint, depth)
    local edges = fetch('edges', fingerprint)
    if edges then
      offer_again(edges.free, edges.url, depth)
      offer_again(edges.links, edges.url, depth + 1)
    end
  end

  local function consider(entry)
    local fingerprint, depth = entry[FINGERPRINT], entry[DEPTH]
    local known = tonumber(call('HGET', P .. 'seen', fingerprint))
    local is_asset = batch.has_assets and entry[IS_ASSET]
    if known and is_asset then return end -- being needed as an asset brings no page nearer
    local takes_over = known and batch.has_assets and entry[TASK]
      and call('SISMEMBER', P .. 'assets', fingerprint) == 1
    if known and not takes_over then
      if batch.depth and depth < known then
        call('HSET', P .. 'seen', fingerprint, depth)
        offer_links(fingerprint, depth)
      end
    elseif depth > (batch.depth or depth) or (entry[IS_PAGE] and pages >= (batch.max_pages or math.huge)) then
      local earlier = fetch('aside', fingerprint)
      if not earlier or depth < earlier[DEPTH] then
        call('HSET', P .. 'aside', fingerprint, cmsgpack.pack(entry))
      end
    else
      call('HSET', P .. 'seen', fingerprint, depth)
      if is_asset then
        call('SADD', P .. 'assets', fingerprint)
      else
        call('HDEL', P .. 'aside', fingerprint)
      end
      if takes_over then
        call('SREM', P .. 'assets', fingerprint)
        promoted[fingerprint] = entry
      else
        make_pending(entry)
      end
      if entry[IS_PAGE] then
        pages = pages + 1
        count('pages', 1)
      end
    end
  end

  -- An asset may have lost its place while it was out. An earlier release's entry does not say.
  for _, fingerprint in ipairs(batch.assets) do
    local entry = fetch('tasks', fingerprint)
    if entry[IS_ASSET] == false then promoted[fingerprint] = entry end
  end
  for name, fingerprints in pairs(batch.done) do
    local host = host_named(name)
    host.open = host.open - #fingerprints
    on_all('SREM', P .. 'held:' .. session, fingerprints)
    on_all('HDEL', P .. 'tasks', fingerprints)
    count('done', #fingerprints)
  end
  for entry_id, size in pairs(batch.harvested) do
    call('XACK', P .. 'work', GROUP, entry_id)
    call('XDEL', P .. 'work', entry_id)
    call('HINCRBY', CRAWL, 'work_bytes', 0 - size)
  end
  for _, fingerprint in ipairs(batch.replacing) do
    local replaced = fetch('replaceable', fingerprint)
    if replaced then
      for _, key in ipairs(replaced.counts) do count(key, -1) end
      call('HDEL', P .. 'replaceable', fingerprint)
    end
  end
  on_all('HDEL', P .. 'enriched', batch.with_meta)
  on_all('HDEL', P .. 'unreached', batch.replacing)
  for fingerprint, unreached in pairs(batch.unreached) do
    call('HSET', P .. 'unreached', fingerprint, cmsgpack.pack(unreached))
  end
  for fingerprint, replaceable in pairs(batch.replaceable) do
    call('HSET', P .. 'replaceable', fingerprint, cmsgpack.pack(replaceable))
    batch.enrichments[fingerprint] = fetch('enriched', fingerprint) or batch.enrichments[fingerprint]
  end
  if records ~= '' then call('XADD', P .. 'records', '*', 'commit', records) end

  for shape, gained in pairs(batch.yields) do
    call('HINCRBY', P .. 'shape_pages', shape, gained[1])
    call('HINCRBYFLOAT', P .. 'shape_gains', shape, gained[2])
  end
  for _, pair in ipairs(batch.waiting) do
    local queue, entry = pair[1], pair[2]
    local fingerprint = entry[FINGERPRINT]
    local earlier = fetch('aside', fingerprint)
    if entry[DEPTH] > (batch.depth or math.huge) or call('HEXISTS', P .. 'seen', fingerprint) == 1 then
      offers[#offers + 1] = entry
    elseif not earlier or entry[DEPTH] < earlier[DEPTH] then
      call('HSET', P .. 'aside', fingerprint, cmsgpack.pack(entry))
      call('HSET', P .. 'lines', queue, call('RPUSH', P .. 'line:' .. queue, fingerprint))
    end
  end
  for _, queue in ipairs(batch.calls) do
    local fingerprint = call('LPOP', P .. 'line:' .. queue)
    if fingerprint then
      offers[#offers + 1] = fetch('aside', fingerprint) or nil
      call('HDEL', P .. 'aside', fingerprint)
      if call('HINCRBY', P .. 'lines', queue, -1) == 0 then call('HDEL', P .. 'lines', queue) end
    end
  end
  for _, entry in ipairs(batch.guest_tasks) do
    local earlier = fetch('guest_tasks', entry[FINGERPRINT])
    if not earlier or entry[DEPTH] < earlier[DEPTH] then
      call('HSET', P .. 'guest_tasks', entry[FINGERPRINT], cmsgpack.pack(entry))
    end
  end
  if batch.admits_guests then
    for _, packed in ipairs(call('HVALS', P .. 'guest_tasks')) do
      offers[#offers + 1] = cmsgpack.unpack(packed)
    end
    call('UNLINK', P .. 'guest_tasks')
  end

  local considered = 0
  local function consider_offers()
    while considered < #offers do
      considered = considered + 1
      local entry = offers[considered]
      if not is_plain then
        consider(entry)
      elseif call('HSETNX', P .. 'seen', entry[FINGERPRINT], entry[DEPTH]) == 1 then
        make_pending(entry)
      end
    end
  end
  for fingerprint, edges in pairs(batch.edges) do call('HSET', P .. 'edges', fingerprint, cmsgpack.pack(edges)) end
  consider_offers()
  -- A task may have been brought nearer while it was out; then so are its links.
  for fingerprint, edges in pairs(batch.edges) do
    local depth = tonumber(call('HGET', P .. 'seen', fingerprint))
    if depth < edges.depth then offer_links(fingerprint, depth) end
  end
  consider_offers()
  count('admitted', #entries / 2)
  on_all('HSET', P .. 'tasks', entries)

  -- Makes a finished task pending again. Its record stands until the new one replaces it.
  local function revisit(entry, first)
    if not first then return end
    entry[DEPTH], entry[REFERRER] = first.depth, first.referrer
    if call('HSETNX', P .. 'tasks', entry[FINGERPRINT], cmsgpack.pack(entry)) == 1 then
      make_pending(entry)
      count('done', -1)
    end
  end
  for fingerprint, entry in pairs(promoted) do
    revisit(entry, { depth = entry[DEPTH], referrer = entry[REFERRER] })
    call('HSET', P .. 'tasks', fingerprint, cmsgpack.pack(entry))
  end
  for fingerprint, entry in pairs(batch.revisits) do revisit(entry, fetch('replaceable', fingerprint)) end
  -- If a plain link got here before the handler's task, the page is fetched with its metadata.
  for fingerprint, entry in pairs(batch.enrichments) do
    local pending, finished = fetch('tasks', fingerprint), fetch('replaceable', fingerprint)
    if pending and not pending[HAS_META] then
      call('HSETNX', P .. 'enriched', fingerprint, cmsgpack.pack(entry))
    elseif finished and not finished.has_meta then
      revisit(entry, finished)
    end
  end

  for _, doubt in ipairs(batch.confirmed) do confirm(doubt) end
  for doubt, marks in pairs(batch.marks) do mark(doubt, marks, session) end
  for _, doubt in ipairs(batch.disproved) do
    for _, entry in ipairs(disprove(doubt)) do
      make_pending(entry)
      count('done', -1)
    end
  end

  for name, fingerprints in pairs(queues) do enqueue(name, fingerprints, 'RPUSH') end
  for key, n in pairs(tally) do
    if n ~= 0 then call('HINCRBY', P .. 'tally', key, n) end
  end
  -- Two nodes may expand the same piece of a range, and the slower must not set the cursor back.
  for source, cursor in pairs(batch.cursors) do
    if cursor > (tonumber(call('HGET', P .. 'cursors', source)) or 0) then
      call('HSET', P .. 'cursors', source, string.format('%d', cursor))
    end
  end
end
