package words

// table maps words to flags. It holds a hash of each word rather than the word, so that it is small,
// quick to fill and to ask, and of no concern to the collector. Its length is a power of two.
type table[T Class | Usage] []entry[T]

type entry[T Class | Usage] struct {
	check uint32
	flags T
}

// find returns a word's entry, or the free one that it would take.
func (t table[T]) find(word string) (slot *entry[T], check uint32) {
	hash := uint64(14695981039346656037)
	for i := range len(word) {
		hash = (hash ^ uint64(word[i])) * 1099511628211
	}
	hash = (hash ^ hash>>32) * 0x94d049bb133111eb
	for at, check := int(hash>>40), uint32(hash>>8)|1; ; at++ {
		if slot := &t[at&(len(t)-1)]; slot.check == check || slot.check == 0 {
			return slot, check
		}
	}
}

func (t table[T]) add(word string, flags T) {
	slot, check := t.find(word)
	slot.check, slot.flags = check, slot.flags|flags
}

func (t table[T]) get(word string) T {
	slot, _ := t.find(word)
	return slot.flags
}
