package filecalls

// largeFile is the kernel's O_LARGEFILE, which it sets on every open file.
const largeFile = 0o100000
