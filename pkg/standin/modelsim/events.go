package modelsim

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"net/http"
	"strings"
)

func serverEvent(w http.ResponseWriter, event string) {
	w.Header().Set("Content-Type", "text/event-stream")
	kind := strings.Split(event, `"`)[3] // every event begins {"type":"...
	fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, event)
}

// bedrockEvent writes a frame of AWS's event stream: two lengths, a checksum, headers, the payload and a checksum.
func bedrockEvent(w http.ResponseWriter, event string) {
	w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
	const headers = "\x0b:event-type\x07\x00\x05chunk" + "\x0d:message-type\x07\x00\x05event"
	body := headers + `{"bytes":"` + base64.StdEncoding.EncodeToString([]byte(event)) + `"}`
	add := binary.BigEndian.AppendUint32
	frame := add(add(nil, uint32(len(body)+16)), uint32(len(headers)))
	frame = append(add(frame, crc32.ChecksumIEEE(frame)), body...)
	_, _ = w.Write(add(frame, crc32.ChecksumIEEE(frame)))
}
