//! tokio's side of the echo and timer rows, on its runtime for one thread.
//!
//! Usage: peer echo PORT, or peer rearm LIVE N. See native.go for the dialogue.

use std::future::{poll_fn, Future};
use std::io::{self, Read};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::time::{sleep, Sleep};

async fn serve(mut stream: TcpStream) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut data = [0; 4096];
    loop {
        match stream.read(&mut data).await? {
            0 => return Ok(()),
            n => stream.write_all(&data[..n]).await?,
        }
    }
}

async fn echo(port: u16) -> io::Result<()> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind(([127, 0, 0, 1], port).into())?;
    let listener = socket.listen(4096)?;
    loop {
        tokio::spawn(serve(listener.accept().await?.0));
    }
}

struct Scatter(u64);

impl Scatter {
    fn below(&mut self, n: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (((self.0 >> 32) * n as u64) >> 32) as usize
    }

    fn timeout(&mut self) -> Duration {
        Duration::from_micros(660_000_000 - self.below(60_000_000) as u64)
    }
}

/// A sleep enters the wheel when it is first polled.
fn arm(timer: &mut Pin<Box<Sleep>>, cx: &mut Context) {
    assert!(timer.as_mut().poll(cx).is_pending(), "a timer fired minutes early");
}

/// Each sleep is dropped and made anew in its own box, so nothing is allocated.
fn rearm(cx: &mut Context, live: usize, n: usize) -> io::Result<()> {
    let mut scatter = Scatter(0);
    let mut timers: Vec<_> = (0..live).map(|_| Box::pin(sleep(scatter.timeout()))).collect();
    timers.iter_mut().for_each(|timer| arm(timer, cx));
    println!("0");
    while io::stdin().read(&mut [0])? > 0 {
        let mut done = 0;
        for _ in 0..n {
            let timer = &mut timers[scatter.below(live)];
            done += usize::from(!timer.is_elapsed());
            timer.set(sleep(scatter.timeout()));
            arm(timer, cx);
        }
        println!("{done}");
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["echo", port] => runtime.block_on(echo(port.parse()?))?,
        ["rearm", live, n] => {
            let (live, n) = (live.parse()?, n.parse()?);
            runtime.block_on(poll_fn(|cx| Poll::Ready(rearm(cx, live, n))))?
        }
        ["version"] => println!("1.24.2"), // Cargo.toml allows no other.
        _ => return Err("usage: peer echo PORT | rearm LIVE N | version".into()),
    }
    Ok(())
}
