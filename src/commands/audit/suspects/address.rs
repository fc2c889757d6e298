//! Clients' addresses as compact keys, and the networks to which they belong.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::Path;

use maxminddb::geoip2::Asn;
use xxhash_rust::xxh3::xxh3_64;

use crate::engine::addresses::parse_address;
use crate::util::error::{Error, Result};

/// From its highest bits down, an `AddressKey` has 2 bits for its kind (one of the four constants below),
/// `PREFIX_BITS` for the network and `HOST_BITS` for the host. A `NetworkKey` has only the kind and the
/// network.
const HOST_BITS: u32 = 46;
const PREFIX_BITS: u32 = 48;
const IPV4: u64 = 0;
const IPV6: u64 = 1;
/// A host name, a pseudonym, or nothing at all.
const NOT_AN_ADDRESS: u64 = 2;
/// The kind of a network key whose low bits are an autonomous system number.
const AUTONOMOUS_SYSTEM: u64 = 3;

/// An address in 96 bits. An IPv6 address keeps its /48 network, and a hash of the rest.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(super) struct AddressKey(pub(super) u128);

/// A /24 of IPv4, a /48 of IPv6, or an autonomous system.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(super) struct NetworkKey(pub(super) u64);

impl AddressKey {
    #[inline]
    pub(super) fn of(text: &[u8]) -> Self {
        let (kind, prefix, host) = match parse_address(text) {
            Some(IpAddr::V4(address)) => {
                (IPV4, u64::from(address.to_bits() >> 8), u64::from(address.octets()[3]))
            }
            Some(IpAddr::V6(address)) => (IPV6, (address.to_bits() >> 80) as u64, xxh3_64(&address.octets())),
            None => (NOT_AN_ADDRESS, xxh3_64(text) >> (64 - PREFIX_BITS), 0),
        };
        let network = kind << PREFIX_BITS | prefix;
        Self(u128::from(network) << HOST_BITS | u128::from(host & ((1 << HOST_BITS) - 1)))
    }

    /// The address's /24 or /48.
    pub(super) fn subnet(self) -> NetworkKey {
        NetworkKey((self.0 >> HOST_BITS) as u64)
    }

    /// The address's autonomous system if the database knows it, and otherwise its subnet.
    pub(super) fn network(self, asn: Option<&AsnDatabase>) -> NetworkKey {
        match asn.and_then(|database| database.look_up(self)?.autonomous_system_number) {
            Some(number) => NetworkKey(AUTONOMOUS_SYSTEM << PREFIX_BITS | u64::from(number)),
            None => self.subnet(),
        }
    }

    pub(super) fn hashed(self) -> u64 {
        xxh3_64(&self.0.to_le_bytes())
    }

    /// The name of the address's [`network`](Self::network) for a report.
    pub(super) fn network_name(self, asn: Option<&AsnDatabase>) -> String {
        match asn.and_then(|database| database.look_up(self)) {
            Some(Asn { autonomous_system_number: Some(number), autonomous_system_organization: name }) => {
                format!("AS{number} {}", name.unwrap_or_default()).trim_end().to_owned()
            }
            _ => self.subnet().cidr().unwrap_or_else(|| "unknown".to_owned()),
        }
    }
}

impl NetworkKey {
    fn first_address(self) -> Option<IpAddr> {
        let prefix = self.0 & ((1 << PREFIX_BITS) - 1);
        match self.0 >> PREFIX_BITS {
            IPV4 => Some(Ipv4Addr::from_bits((prefix as u32) << 8).into()),
            IPV6 => Some(Ipv6Addr::from_bits(u128::from(prefix) << 80).into()),
            _ => None,
        }
    }

    /// A subnet as `192.0.2.0/24`. It is `None` for anything else.
    pub(super) fn cidr(self) -> Option<String> {
        self.first_address().map(|first| format!("{first}/{}", if first.is_ipv4() { 24 } else { 48 }))
    }
}

/// A MaxMind-format database that maps addresses to autonomous systems.
pub(in crate::commands::audit) struct AsnDatabase(maxminddb::Reader<Vec<u8>>);

impl AsnDatabase {
    pub fn open(path: &Path) -> Result<Self> {
        /// The file is refused unless one of its first so many networks has an autonomous system number.
        const NETWORKS_TO_TRY: usize = 1000;
        let refusal = |cause: &dyn fmt::Display| {
            let advice = "--asn takes an uncompressed MaxMind DB file of autonomous systems, such as GeoLite2-ASN.mmdb";
            Error::format(path.display(), format_args!("{cause}. {advice}"))
        };
        let bytes = std::fs::read(path).map_err(|error| Error::read_io(path.display(), error))?;
        let reader = maxminddb::Reader::from_source(bytes).map_err(|error| refusal(&error))?;
        let networks =
            reader.networks(maxminddb::WithinOptions::default()).map_err(|error| refusal(&error))?;
        let mut records =
            networks.take(NETWORKS_TO_TRY).filter_map(|network| network.ok()?.decode::<Asn<'_>>().ok()?);
        if !records.any(|record| record.autonomous_system_number.is_some()) {
            return Err(refusal(&"the database has no field autonomous_system_number"));
        }
        Ok(Self(reader))
    }

    /// Looks up the first address of the subnet, which is all that the key keeps of an IPv6 address. Routes
    /// are not announced for less than a /24 or a /48, so a subnet has one autonomous system.
    fn look_up(&self, address: AddressKey) -> Option<Asn<'_>> {
        self.0.lookup(address.subnet().first_address()?).ok()?.decode().ok()?
    }
}

impl fmt::Debug for AsnDatabase {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("AsnDatabase").field(&self.0.metadata().database_type).finish()
    }
}
